"""Wrappers for an episode's length and rewards."""

from __future__ import annotations

import time
from collections import deque
from typing import Any, Callable

from ....protocols.gym import Env, Step
from ..core import RewardWrapper, Wrapper


class TimeLimit(Wrapper):
    def __init__(self, env: Env, max_episode_steps: int | None = None) -> None:
        super().__init__(env)
        spec = getattr(self.unwrapped, "spec", None)
        if spec is not None:
            max_episode_steps = max_episode_steps or spec.max_episode_steps
            spec.max_episode_steps = max_episode_steps
        # Old code reads and assigns both under these names.
        self._max_episode_steps = max_episode_steps
        self._elapsed_steps = 0

    def reset(self, **kwargs: Any) -> Any:
        self._elapsed_steps = 0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Step:
        observation, reward, done, info = self.env.step(action)
        self._elapsed_steps += 1
        if self._max_episode_steps is not None and self._elapsed_steps >= self._max_episode_steps:
            info["TimeLimit.truncated"] = not done
            done = True
        return observation, reward, done, info


class RecordEpisodeStatistics(Wrapper):
    """Adds an episode's return, its length and the time since the start to the `info` of its last step."""

    def __init__(self, env: Env, deque_size: int = 100) -> None:
        super().__init__(env)
        self.t0 = time.time()
        self.return_queue: deque[float] = deque(maxlen=deque_size)
        self.length_queue: deque[int] = deque(maxlen=deque_size)
        self._begin_episode()

    def _begin_episode(self) -> None:
        self.episode_return = 0.0
        self.episode_length = 0

    def reset(self, **kwargs: Any) -> Any:
        self._begin_episode()
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Step:
        observation, reward, done, info = self.env.step(action)
        self.episode_return += reward
        self.episode_length += 1
        if done:
            seconds = round(time.time() - self.t0, 6)
            info["episode"] = {"r": self.episode_return, "l": self.episode_length, "t": seconds}
            self.return_queue.append(self.episode_return)
            self.length_queue.append(self.episode_length)
            self._begin_episode()
        return observation, reward, done, info


class TransformReward(RewardWrapper):
    def __init__(self, env: Env, f: Callable[[float], float]) -> None:
        super().__init__(env)
        self.f = f

    def reward(self, reward: float) -> float:
        return self.f(reward)
