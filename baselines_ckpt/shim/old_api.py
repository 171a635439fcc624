"""Tell a script that wants the API of before August 2018, and finds a later Baselines, which one to use."""

from __future__ import annotations

import sys
from types import FrameType, ModuleType
from typing import Collection

from ..errors import CheckpointError, warn
from .patching import when_imported

_MODULES = {
    "a2c": ("policies", "run_atari"),
    "acer": ("acer_simple", "run_atari"),
    "acktr": ("acktr_cont", "acktr_disc", "policies", "run_atari", "run_mujoco", "value_functions"),
    "common": ("filters", "running_stat"),
    "ddpg": ("main", "training"),
    "deepq": ("simple",),
    "deepq.experiments": ("run_atari",),
    "her.experiment": ("train",),
    "ppo2": ("policies", "run_atari", "run_mujoco"),
    "trpo_mpi": ("nosharing_cnn_policy", "run_atari", "run_mujoco"),
}
_DEEPQ_MODELS = ("mlp", "cnn_to_mlp")
_KEYWORDS = ("policy", "q_func", "policy_fn", "policy_func", "max_timesteps")


class OldArguments(CheckpointError, TypeError):
    """Still the TypeError that stock Baselines raises."""


def install() -> None:
    sys.meta_path.append(_LastFinder())
    when_imported("deepq.models", _explain_missing_models)


def check_call(algorithm: str, parameters: Collection[str], keywords: Collection[str], can_run: bool) -> None:
    """A ``learn`` that takes a ``network`` passes the keywords that it does not know on to that, or drops them."""
    old = [name for name in _KEYWORDS if name in keywords and name not in parameters]
    if old and "network" in parameters:
        message = _advice(f"{algorithm}'s learn({old[0]}=...)")
        if not can_run:
            raise OldArguments(message)
        warn(message)


def _advice(what: str) -> str:
    folder = next(iter(sys.modules["baselines"].__path__))
    return (
        f"{what} is from the Baselines of before August 2018, and the one in {folder} does not have it; "
        "check out commit 366f486 there, or take that clone off PYTHONPATH and pip install --no-deps baselines==0.1.5"
    )


class _LastFinder:
    """It is only asked for modules that do not exist."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        top, _, rest = name.partition(".")
        package, _, module = rest.rpartition(".")
        if top == "baselines" and module in _MODULES.get(package, ()) and not _is_only_looking():
            # With the module's name in its `name`, `from package import module` would drop the message.
            raise ModuleNotFoundError(_advice(name))


def _is_only_looking() -> bool:
    """``importlib.util.find_spec`` must answer None, unless ``python -m`` asks."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_name != "_find_and_load_unlocked":
        caller = frame.f_back
        if frame.f_globals.get("__name__") == "importlib.util":
            return caller is None or caller.f_globals.get("__name__") != "runpy"
        frame = caller
    return False


def _explain_missing_models(models: ModuleType) -> None:
    def missing(name: str) -> object:
        if name in _DEEPQ_MODELS:
            raise AttributeError(_advice(f"{models.__name__}.{name}"))
        raise AttributeError(f"module {models.__name__!r} has no attribute {name!r}")

    vars(models).setdefault("__getattr__", missing)
