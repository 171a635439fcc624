"""`gym.spaces`."""

from __future__ import annotations

from typing import Any

import gymnasium

from .._aliases import add_submodules
from . import prng, utils
from .classes import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple
from .utils import flatdim, flatten, unflatten

__all__ = [
    "Box",
    "Dict",
    "Discrete",
    "MultiBinary",
    "MultiDiscrete",
    "Space",
    "Tuple",
    "flatdim",
    "flatten",
    "prng",
    "unflatten",
    "utils",
]

add_submodules(__name__, "box", "dict", "discrete", "multi_binary", "multi_discrete", "space", "tuple")
add_submodules(__name__, "dict_space", "tuple_space")  # Their names until 2019.


def __getattr__(name: str) -> Any:
    """Any later kind of space is Gymnasium's."""
    if name not in gymnasium.spaces.__all__:
        raise AttributeError(f"module 'gym.spaces' has no attribute {name!r}")
    return getattr(gymnasium.spaces, name)
