"""`gym.utils`."""

from gymnasium.utils import EzPickle, colorize

from .._aliases import add_submodules
from . import seeding

__all__ = ["EzPickle", "colorize", "seeding"]

add_submodules(__name__, "colorize", "ezpickle")
