"""What an env's spaces mean for the two ends of a network. Every library one-hot encodes choices before its layers."""

from __future__ import annotations

from typing import Union

from ... import spaces
from . import heads
from .layers import Layers, MultiOneHot, OneHot
from .schema import ActionBounds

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


def width(space: spaces.Space) -> int:
    """How many inputs a first layer has for such observations, or how many outputs a last one for such actions."""
    one_hot = of_space(space)
    return spaces.flat_size(space) if one_hot is None else one_hot.width


def head_for_choices(action_space: spaces.Space | None) -> heads.Head:
    """The head that reads a policy's outputs as logits."""
    if isinstance(action_space, spaces.MultiDiscrete):
        return heads.MultiCategorical(action_space.sizes)
    return heads.Bernoulli() if isinstance(action_space, spaces.MultiBinary) else heads.Categorical()


def bounds_of(action_space: spaces.Space | None) -> ActionBounds | None:
    if isinstance(action_space, spaces.Box) and action_space.is_bounded:
        return ActionBounds.from_arrays(action_space.low, action_space.high)
    return None
