"""Wrappers that change continuous actions."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ....protocols.gym import Env
from ..core import ActionWrapper
from ..spaces import Box


class ClipAction(ActionWrapper):
    def action(self, action: np.ndarray) -> np.ndarray:
        return np.clip(action, self.action_space.low, self.action_space.high)


class RescaleAction(ActionWrapper):
    """Takes actions from `a` to `b`, and stretches them over the env's own range."""

    def __init__(self, env: Env, a: ArrayLike, b: ArrayLike) -> None:
        super().__init__(env)
        self._own_space: Box = self.action_space
        self.action_space = Box(a, b, self._own_space.shape, self._own_space.dtype)
        self.a = self.action_space.low
        self.b = self.action_space.high

    def action(self, action: np.ndarray) -> np.ndarray:
        low, high = self._own_space.low, self._own_space.high
        fraction = (action - self.a) / (self.b - self.a)
        return np.clip(low + (high - low) * fraction, low, high)
