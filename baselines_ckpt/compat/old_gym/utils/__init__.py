"""`gym.utils`."""

import sys
from typing import NoReturn

from gymnasium.utils import EzPickle, colorize

from .._aliases import add_submodules
from ..error import Error
from . import seeding

__all__ = ["EzPickle", "colorize", "reraise", "seeding"]

add_submodules(__name__, "colorize", "ezpickle")


def reraise(prefix: str = "", suffix: str = "") -> NoReturn:
    """Raise the exception that is being handled again, with advice. Envs of 2017 use it around their imports."""
    cause = sys.exc_info()[1]
    raise Error(f"{prefix} {cause} {suffix}".strip()) from cause
