"""`gym.envs`: the registry, and a module for each family of gym's own envs."""

from __future__ import annotations

import importlib
from types import ModuleType

from . import registration
from .registration import make, register, registry, spec

__all__ = ["make", "register", "registration", "registry", "spec"]


def __getattr__(name: str) -> ModuleType:
    """A family is imported when it is first used, because most need a package of their own."""
    if name not in ("atari", "box2d", "classic_control", "mujoco", "robotics", "toy_text"):
        raise AttributeError(f"module 'gym.envs' has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
