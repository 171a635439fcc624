"""``main`` and ``train`` as master's ``baselines.run`` has them, so that the same hooks fit both."""

from __future__ import annotations

import importlib
import os
from typing import Callable, Mapping, Sequence

from typing_extensions import Protocol

from ... import compat
from ...training import ranks
from ..command_line import playing
from . import policies
from .envs import VecEnv, make_env
from .flags import Flags, arguments_for, common_arg_parser, needs_master, parse_keywords

# By algorithm and family of network.
_DEFAULTS: dict[tuple[str, str], dict[str, object]] = {
    ("ppo2", "mlp"): {"nsteps": 1024, "nminibatches": 16, "noptepochs": 10, "ent_coef": 0.0, "lr": 5e-4},
    ("ppo2", "cnn"): {"nsteps": 128, "ent_coef": 0.01, "lr": 2.5e-4, "cliprange": 0.1},
    ("a2c", "cnn"): {},
}


class Model(Protocol):
    initial_state: object
    step: playing.Step

    def save(self, save_path: str) -> str: ...


def main(argv: Sequence[str]) -> Model:
    from baselines import logger

    flags, other_words = common_arg_parser().parse_known_args(argv, Flags())
    keywords = parse_keywords(other_words)
    log_folder = flags.log_path and os.path.expanduser(flags.log_path)
    log_formats: list[str] | None = None if ranks.is_root() else []
    logger.configure(log_folder, log_formats)

    model, env = train(flags, keywords)
    if flags.save_path is not None and ranks.is_root():
        model.save(flags.save_path)
    if flags.play:
        playing.play(model.step, model.initial_state, env)
    return model


def train(flags: Flags, keywords: Mapping[str, object]) -> tuple[Model, VecEnv]:
    _refuse_what_needs_master(flags)
    learn: Callable[..., Model] = importlib.import_module(f"baselines.{flags.alg}.{flags.alg}").learn
    given = arguments_for(learn, keywords)
    env = make_env(flags)
    family, policy_class = policies.choose(flags, env)

    arguments = {"policy": policy_class, "env": env, "total_timesteps": int(flags.num_timesteps)}
    arguments.update(_DEFAULTS[flags.alg, family])
    arguments.update(given)
    if flags.alg == "a2c":  # It resets the default graph and makes its own session.
        return learn(seed=flags.seed, **arguments), env

    from baselines.common import set_global_seeds

    arguments.setdefault("log_interval", 1)
    tf = compat.tf
    threads = 1 if family == "mlp" else 0  # 0 is all cores
    config = tf.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=threads)
    config.gpu_options.allow_growth = True
    with tf.Graph().as_default(), tf.Session(config=config).as_default():
        set_global_seeds(flags.seed)
        return learn(**arguments), env


def _refuse_what_needs_master(flags: Flags) -> None:
    if flags.alg not in ("ppo2", "a2c"):
        raise needs_master(f"--alg={flags.alg}")
    if flags.gamestate:
        raise needs_master("--gamestate")
    if flags.save_video_interval:
        raise needs_master("--save_video_interval")
