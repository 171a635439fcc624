"""Give an env of any style the API of gym 0.15."""

from __future__ import annotations

import inspect
from typing import Any

import gymnasium
import numpy as np

from ...protocols import gym as protocols
from ...protocols.gym import Step
from .. import display, installed_gym
from . import render_modes, spaces
from .core import Env, Wrapper
from .spaces.conversion import from_gymnasium


def with_old_api(env: Any) -> protocols.Env:
    """`env` itself if it is written for gym 0.15, and otherwise a wrapper that makes it look so."""
    if installed_gym.is_env_of_gym_026(env):
        env = FromGymnasium(env)
    if not isinstance(env, gymnasium.Env):
        return env
    if not isinstance(env, Wrapper):
        if has_new_api(env):
            env = FromGymnasium(env)
        elif not hasattr(env, "seed"):
            env = Seedable(env)
    if np.any(_start(env.action_space)) or np.any(_start(env.observation_space)):
        env = CountFromZero(env)
    return env


def old_step(observation: Any, reward: float, terminated: bool, truncated: bool, info: dict[str, Any]) -> Step:
    """What gym's `step` returned, from what Gymnasium's does."""
    if truncated:
        info["TimeLimit.truncated"] = not terminated
    return observation, reward, bool(terminated or truncated), info


def has_new_api(env: gymnasium.Env) -> bool:
    parameters = inspect.signature(env.reset).parameters
    if "return_info" in parameters:
        return False  # gym 0.22 to 0.25 passed a seed too, but still returned what 0.15 did.
    takes_any_keyword = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if "seed" in parameters:
        return "options" in parameters or takes_any_keyword or not isinstance(env, Env)
    return takes_any_keyword and not hasattr(env, "seed")


class _Generator(np.random.Generator):
    """Baselines' Atari wrappers call `env.unwrapped.np_random.randint`."""

    randint = np.random.Generator.integers

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.bit_generator,)


class FromGymnasium(Wrapper):
    """The old API for an env whose `reset` takes the seed."""

    def __init__(self, env: protocols.GymnasiumEnv) -> None:
        self.env: protocols.GymnasiumEnv = env  # type: ignore[assignment]
        self.action_space = from_gymnasium(env.action_space)
        self.observation_space = from_gymnasium(env.observation_space)
        self.reward_range = getattr(env, "reward_range", Env.reward_range)
        self.metadata = render_modes.with_old_keys(env.metadata)
        self._next_seed: int | None = None
        self._window = display.Window(self.metadata.get("render_fps"))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env" or not isinstance(self.env, gymnasium.Env):
            return super().__getattr__(name)
        return self.env.get_wrapper_attr(name)  # Gymnasium's wrappers pass nothing on by themselves.

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._next_seed = None if seed is None else int(seed)
        return [seed]

    def reset(self, **kwargs: Any) -> Any:
        if self._next_seed is not None:
            kwargs.setdefault("seed", self._next_seed)
            self._next_seed = None
        observation, _ = self.env.reset(**kwargs)
        if type(self.unwrapped.np_random) is np.random.Generator:
            self.unwrapped._np_random = _Generator(self.unwrapped.np_random.bit_generator)
        return observation

    def step(self, action: Any) -> Step:
        return old_step(*self.env.step(action))

    def render(self, mode: str = "human", **kwargs: Any) -> Any:
        return render_modes.render(self.unwrapped, self.unwrapped.render, mode, self._window)

    def close(self) -> None:
        self._window.close()
        self.env.close()


class Seedable(Wrapper):
    """An old-style env on Gymnasium's base class, which has no `seed`."""

    def __init__(self, env: protocols.Env) -> None:
        self._wrap(env)

    def seed(self, seed: int | None = None) -> list[int | None]:
        self.unwrapped.np_random = _Generator(np.random.PCG64(seed))
        return [seed]


class CountFromZero(Wrapper):
    """Baselines numbers choices from 0, whatever the `start` of their Discrete or MultiDiscrete space."""

    def __init__(self, env: protocols.Env) -> None:
        self._wrap(env)
        self._first_action = _start(env.action_space)
        self._first_observation = _start(env.observation_space)
        self.action_space = _from_zero(env.action_space)
        self.observation_space = _from_zero(env.observation_space)

    def reset(self, **kwargs: Any) -> Any:
        return self._shifted(self.env.reset(**kwargs))

    def step(self, action: Any) -> Step:
        if np.any(self._first_action):
            action = action + self._first_action
        observation, reward, done, info = self.env.step(action)
        return self._shifted(observation), reward, done, info

    def _shifted(self, observation: Any) -> Any:
        if np.any(self._first_observation):
            return observation - self._first_observation
        return observation


def _start(space: protocols.Space) -> int | np.ndarray:
    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
        return getattr(space, "start", 0)
    return 0


def _from_zero(space: protocols.Space) -> protocols.Space:
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(space.nvec)
    return space
