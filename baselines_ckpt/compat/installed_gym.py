"""Decide whether old code gets the gym that is installed, or our stand-in on Gymnasium."""

from __future__ import annotations

import functools
import sys


@functools.lru_cache(maxsize=None)
def is_used() -> bool:
    """Whether a gym is installed that Baselines can work with. This imports neither gym nor Gymnasium."""
    if sys.version_info < (3, 8):
        return True  # The stand-in needs a later Gymnasium than Python 3.7 can have.
    from importlib import metadata

    try:
        return suits_baselines(metadata.version("gym"), metadata.version("numpy"))
    except metadata.PackageNotFoundError:
        return False


def suits_baselines(gym_version: str, numpy_version: str) -> bool:
    gym_minor = int(gym_version.split(".")[1])
    numpy_major = int(numpy_version.split(".")[0])
    if gym_minor >= 26:
        return False  # It changed what `reset` and `step` return.
    # In 0.25, `make` adds a checker that uses a name which NumPy 2 has removed.
    return gym_minor < 25 or numpy_major < 2


def is_env_of_gym_026(env: object) -> bool:
    """Such an env has Gymnasium's API, but not its base class."""
    base_class = getattr(sys.modules.get("gym"), "Env", None)
    return base_class is not None and isinstance(env, base_class) and not hasattr(base_class, "seed")
