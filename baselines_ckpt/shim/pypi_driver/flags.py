"""The driver's flags, and the arguments of ``learn`` that the other flags stand for."""

from __future__ import annotations

import argparse
import ast
import inspect
from typing import Callable, Mapping, Sequence

from ...errors import CheckpointError

_SET_BY_THE_DRIVER = {"policy", "env", "seed", "total_timesteps"}
_TEXT_ARGUMENTS = ("load_path", "lrschedule")
_SCHEDULES = ("lr", "cliprange")


class Flags(argparse.Namespace):
    env: str
    env_type: str | None
    seed: int | None
    alg: str
    num_timesteps: float
    network: str | None
    num_env: int
    reward_scale: float
    save_path: str | None
    log_path: str | None
    play: bool
    gamestate: str | None
    save_video_interval: int


def common_arg_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        epilog="Any other --name=value is an argument of the algorithm's learn().",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--env", default="CartPole-v1", help="an env's id, or module:id to import the module first")
    add("--env_type", help="atari adds the usual wrappers and mujoco normalises; found from the id if left out")
    add("--seed", type=int, help="seed of the envs, NumPy and TensorFlow")
    add("--alg", default="ppo2", help="ppo2 or a2c")
    add("--num_timesteps", type=float, default=1e6, help="env steps to train for")
    add("--network", help="mlp, cnn, cnn_lstm, cnn_lnlstm; found from the observations if left out")
    add("--num_env", type=int, default=1, help="copies of the env")
    add("--reward_scale", type=float, default=1.0, help="factor on the rewards that the algorithm sees")
    add("--save_path", help="where to save the trained model")
    add("--log_path", help="folder for the learning curves")
    add("--play", action="store_true", help="show the model after training, until interrupted")
    add("--gamestate", help="needs Baselines master")
    add("--save_video_interval", type=int, default=0, help="needs Baselines master")
    add("--save_video_length", type=int, default=200, help="needs Baselines master")
    return parser


def parse_keywords(words: Sequence[str]) -> dict[str, object]:
    """The values of ``--name=value`` and ``--name value``."""
    keywords = {}
    remaining = iter(words)
    for word in remaining:
        flag, equals, text = word.partition("=")
        if not equals:
            text = next(remaining, "")
        if not flag.startswith("--") or not text:
            raise CheckpointError(f"cannot read {word!r}; write it as --name=value")
        keywords[flag[2:]] = _literal_or_text(text)
    return keywords


def _literal_or_text(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def arguments_for(learn: Callable[..., object], keywords: Mapping[str, object]) -> dict[str, object]:
    """The keywords as ``learn`` takes them. One that it would fail on is refused now."""
    known = set(inspect.signature(learn).parameters) - _SET_BY_THE_DRIVER
    arguments = {}
    for name, value in keywords.items():
        if name == "value_network" and value == "copy":  # the mlp policies have one of their own already
            continue
        if name not in known and name != "load_path":
            choices = ", ".join(sorted(known))
            raise CheckpointError(f"unknown flag --{name}; on Baselines 0.1.5, learn() takes {choices}")
        if isinstance(value, str) and name not in _TEXT_ARGUMENTS:
            raise CheckpointError(f"--{name} takes a number on Baselines 0.1.5, not {value!r}")
        if isinstance(value, int) and name in _SCHEDULES:  # ppo2 takes anything but a float for a function
            value = float(value)
        arguments[name] = value
    return arguments


def needs_master(what: str) -> CheckpointError:
    return CheckpointError(
        f"{what} needs Baselines master, as on 0.1.5 this command runs only ppo2, and a2c on images; "
        "put a clone of github.com/openai/baselines on PYTHONPATH"
    )
