"""Observations that are choices, which every library one-hot encodes before the first layer."""

from __future__ import annotations

from typing import Union

from . import spaces
from .layers import Layers, MultiOneHot, OneHot

Encoding = Union[OneHot, MultiOneHot]


def of_space(space: spaces.Space | None) -> Encoding | None:
    if isinstance(space, spaces.Discrete):
        return OneHot(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return MultiOneHot(space.sizes)
    return None


def at_start_of(layers: Layers) -> Encoding | None:
    first = layers[0] if layers else None
    return first if isinstance(first, (OneHot, MultiOneHot)) else None
