"""gym 0.15.7 on top of Gymnasium: what old code gets for `import gym`. `gym.x.y` is the module `x.y` here."""

# ruff: noqa: E402

from __future__ import annotations

from typing import Any

from ...errors import require

gymnasium = require("gymnasium", extra="baselines", purpose="Making an env")

from . import core, envs, error, logger, spaces, utils, vector, version, wrappers
from .core import ActionWrapper, Env, GoalEnv, ObservationWrapper, RewardWrapper, Wrapper
from .envs import make, register, spec
from .spaces import Space

__version__ = version.VERSION
__all__ = [
    "ActionWrapper",
    "Env",
    "GoalEnv",
    "ObservationWrapper",
    "RewardWrapper",
    "Space",
    "Wrapper",
    "core",
    "envs",
    "error",
    "logger",
    "make",
    "register",
    "spaces",
    "spec",
    "utils",
    "vector",
    "wrappers",
]


def undo_logger_setup() -> None:
    """Scripts of 2017 call this to make gym leave Python's logging alone, which it now does anyway."""


def __getattr__(name: str) -> Any:
    """Any other name is Gymnasium's."""
    if name not in gymnasium.__all__:
        raise AttributeError(f"module 'gym' has no attribute {name!r}")
    return getattr(gymnasium, name)
