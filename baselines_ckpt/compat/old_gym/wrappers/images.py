"""Wrappers for observations that are pictures."""

from __future__ import annotations

from collections import deque
from types import ModuleType
from typing import Any, Sequence

import lz4.block
import numpy as np
from numpy.typing import DTypeLike

from ....errors import require
from ....protocols.gym import Env
from ..core import ObservationWrapper
from ..spaces import Box


def opencv() -> ModuleType:
    return require("cv2", extra="baselines", purpose="Processing an env's frames")


class GrayScaleObservation(ObservationWrapper):
    def __init__(self, env: Env, keep_dim: bool = False) -> None:
        super().__init__(env)
        self.keep_dim = keep_dim
        height, width, _ = self.observation_space.shape
        self.observation_space = Box(0, 255, (height, width, 1) if keep_dim else (height, width), np.uint8)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        cv2 = opencv()
        gray = cv2.cvtColor(observation, cv2.COLOR_RGB2GRAY)
        return gray[..., None] if self.keep_dim else gray


class ResizeObservation(ObservationWrapper):
    def __init__(self, env: Env, shape: int | Sequence[int]) -> None:
        super().__init__(env)
        self.shape = (shape, shape) if isinstance(shape, int) else tuple(shape)
        self.observation_space = Box(0, 255, self.shape + self.observation_space.shape[2:], np.uint8)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        cv2 = opencv()
        height, width = self.shape
        return np.atleast_3d(cv2.resize(observation, (width, height), interpolation=cv2.INTER_AREA))


class LazyFrames:
    """Frames that are stacked only when they are used, so a replay buffer holds each frame once."""

    def __init__(self, frames: Sequence[np.ndarray], lz4_compress: bool = False) -> None:
        self.lz4_compress = lz4_compress
        self._frame_shape = frames[0].shape
        self.dtype = frames[0].dtype
        self._frames = [lz4.block.compress(frame.tobytes()) for frame in frames] if lz4_compress else frames

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if not self.lz4_compress:
            return np.array(self._frames, dtype)
        data = b"".join(lz4.block.decompress(frame) for frame in self._frames)
        return np.array(np.frombuffer(data, self.dtype).reshape(len(self), *self._frame_shape), dtype)

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.asarray(self)[index]


class FrameStack(ObservationWrapper):
    """The latest observations along a new first axis."""

    def __init__(self, env: Env, num_stack: int, lz4_compress: bool = False) -> None:
        super().__init__(env)
        self.num_stack = num_stack
        self.lz4_compress = lz4_compress
        self.frames: deque[np.ndarray] = deque(maxlen=num_stack)
        frame = self.observation_space
        self.observation_space = Box(frame.low, frame.high, (num_stack, *frame.shape), frame.dtype)

    def reset(self, **kwargs: Any) -> LazyFrames:
        first = self.env.reset(**kwargs)
        self.frames.extend([first] * self.num_stack)
        return self.observation(first)

    def observation(self, observation: np.ndarray) -> LazyFrames:
        self.frames.append(observation)
        return LazyFrames(list(self.frames), self.lz4_compress)
