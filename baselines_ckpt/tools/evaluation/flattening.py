"""Observations that are a Dict or a Tuple as one vector. Spaces may be of any gym, so their attributes tell them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import spaces
from ...protocols.gym import Step
from .wrapper import Wrapper


class Flattened(Wrapper):
    """Joins the parts of an observation in their space's order, as gym 0.15's FlattenObservation does."""

    def reset(self) -> np.ndarray:
        return _flatten(self.observation_space, self.env.reset())

    def step(self, action: Any) -> Step:
        observation, reward, done, info = self.env.step(action)
        return _flatten(self.observation_space, observation), reward, done, info


def _flatten(space: Any, value: Any) -> np.ndarray:
    parts = parts_of(space)
    if parts:
        return np.concatenate([_flatten(part, value[key]) for key, part in parts.items()])
    if _is_discrete(space):
        one_hot = np.zeros(space.n, np.float32)
        one_hot[value - getattr(space, "start", 0)] = 1
        return one_hot
    return np.asarray(value, np.float32).ravel()


def flat_size(space: Any) -> int:
    parts = parts_of(space)
    if parts:
        return sum(flat_size(part) for part in parts.values())
    return spaces.flat_size(spaces.describe(space))


def parts_of(space: Any) -> dict[Any, Any]:
    """The spaces within a Dict or a Tuple, by key or by index. Any other space has none."""
    parts = getattr(space, "spaces", {})
    return dict(enumerate(parts)) if isinstance(parts, (tuple, list)) else parts


def _is_discrete(space: Any) -> bool:
    return hasattr(space, "n") and not space.shape  # a MultiBinary has an `n` too
