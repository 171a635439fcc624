"""`gym.vector`: several envs that step as one. Baselines has vectorised envs of its own, and does not use these."""

from __future__ import annotations

import functools
from typing import Any, Callable, Sequence

import numpy as np
from gymnasium.vector import utils

from ...protocols import gym as protocols
from . import envs, spaces
from .adapters import with_old_api
from .core import Env
from .spaces.conversion import from_gymnasium


class VectorEnv(Env):
    def __init__(self, num_envs: int, observation_space: protocols.Space, action_space: protocols.Space) -> None:
        self.num_envs = num_envs
        self.single_observation_space = observation_space
        self.single_action_space = action_space
        self.observation_space = from_gymnasium(utils.batch_space(observation_space, num_envs))
        self.action_space = spaces.Tuple([action_space] * num_envs)


class SyncVectorEnv(VectorEnv):
    """An env whose episode ends is reset at once, and reports the first observation of the next."""

    def __init__(self, env_fns: Sequence[Callable[[], protocols.Env]]) -> None:
        self.envs = [with_old_api(make_env()) for make_env in env_fns]
        super().__init__(len(self.envs), self.envs[0].observation_space, self.envs[0].action_space)

    def seed(self, seeds: int | Sequence[int] | None = None) -> None:
        for index, env in enumerate(self.envs):
            if seeds is None:
                env.seed(None)
            else:
                env.seed(seeds + index if isinstance(seeds, int) else seeds[index])

    def reset(self) -> Any:
        return self._batch([env.reset() for env in self.envs])

    def step(self, actions: Sequence[Any]) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        steps = []
        for env, action in zip(self.envs, actions):
            observation, reward, done, info = env.step(action)
            steps.append((env.reset() if done else observation, reward, done, info))
        observations, rewards, dones, infos = zip(*steps)
        return self._batch(observations), np.array(rewards, np.float64), np.array(dones, bool), list(infos)

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _batch(self, observations: Sequence[Any]) -> Any:
        batch = utils.create_empty_array(self.single_observation_space, self.num_envs)
        return utils.concatenate(self.single_observation_space, observations, batch)


# The results are the same without a process for each env.
AsyncVectorEnv = SyncVectorEnv


def make(id: str, num_envs: int = 1, asynchronous: bool = True, **kwargs: Any) -> VectorEnv:
    return SyncVectorEnv([functools.partial(envs.make, id, **kwargs)] * num_envs)
