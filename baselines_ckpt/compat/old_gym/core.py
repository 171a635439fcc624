"""gym 0.15's base classes: `seed` is a method, `reset` returns an observation, and `step` four values."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np

from ...protocols import gym as protocols
from ...protocols.gym import Step
from . import error, spaces


class Env(gymnasium.Env):
    metadata: dict[str, Any] = {"render.modes": []}  # noqa: RUF012
    reward_range = (-np.inf, np.inf)
    # None until a subclass sets them, to any kind of space.
    action_space: Any = None
    observation_space: Any = None

    def seed(self, seed: int | None = None) -> Any:
        return None

    def render(self, mode: str = "human") -> Any:
        raise NotImplementedError


class GoalEnv(Env):
    """An env whose reward can be computed afterwards for any goal, as her requires."""

    def reset(self) -> Any:
        if not isinstance(self.observation_space, spaces.Dict):
            raise error.Error("a GoalEnv's observation space must be a Dict")
        for key in "observation", "achieved_goal", "desired_goal":
            if key not in self.observation_space.spaces:
                raise error.Error(f"a GoalEnv's observation space must have the key {key!r}")

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: object) -> Any:
        raise NotImplementedError


class Wrapper(Env):
    """Passes on whatever a subclass does not override. It takes an env written for Gymnasium too."""

    def __init__(self, env: protocols.Env | protocols.GymnasiumEnv) -> None:
        from .adapters import with_old_api  # Adapters are wrappers themselves.

        self._wrap(with_old_api(env))

    def _wrap(self, env: protocols.Env) -> None:
        self.env = env
        self.action_space = env.action_space
        self.observation_space = env.observation_space
        self.reward_range = getattr(env, "reward_range", Env.reward_range)
        self.metadata = getattr(env, "metadata", Env.metadata)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self.env, name)

    @property
    def spec(self) -> protocols.EnvSpec | None:
        return getattr(self.env, "spec", None)

    @property
    def unwrapped(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)

    @property
    def np_random(self) -> np.random.RandomState:
        """The wrapper's own generator if it has set one, and otherwise the env's."""
        return self._np_random or self.__getattr__("np_random")

    @np_random.setter
    def np_random(self, generator: np.random.RandomState) -> None:
        self._np_random = generator

    @classmethod
    def class_name(cls) -> str:
        return cls.__name__

    def seed(self, seed: int | None = None) -> Any:
        return self.env.seed(seed)

    def reset(self, **kwargs: Any) -> Any:
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Step:
        return self.env.step(action)

    def render(self, mode: str = "human", **kwargs: Any) -> Any:
        return self.env.render(mode, **kwargs)

    def close(self) -> None:
        self.env.close()

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: object) -> Any:
        # By position, because envs differ in what they call the goal.
        return self.__getattr__("compute_reward")(achieved_goal, desired_goal, info)

    def __str__(self) -> str:
        return f"<{type(self).__name__}{self.env}>"

    def __repr__(self) -> str:
        return str(self)


class ObservationWrapper(Wrapper):
    def reset(self, **kwargs: Any) -> Any:
        return self.observation(self.env.reset(**kwargs))

    def step(self, action: Any) -> Step:
        observation, reward, done, info = self.env.step(action)
        return self.observation(observation), reward, done, info

    def observation(self, observation: Any) -> Any:
        raise NotImplementedError


class RewardWrapper(Wrapper):
    def step(self, action: Any) -> Step:
        observation, reward, done, info = self.env.step(action)
        return observation, self.reward(reward), done, info

    def reward(self, reward: float) -> float:
        raise NotImplementedError


class ActionWrapper(Wrapper):
    def step(self, action: Any) -> Step:
        return self.env.step(self.action(action))

    def action(self, action: Any) -> Any:
        raise NotImplementedError

    def reverse_action(self, action: Any) -> Any:
        raise NotImplementedError
