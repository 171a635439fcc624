"""gym 0.15's envs and wrappers, on Gymnasium's spaces: `reset` returns an observation and `step` four values."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from ..errors import require
from .display import SimpleImageViewer

gymnasium = require("gymnasium", extra="baselines", purpose="Baselines")


class Env(gymnasium.Env):  # type: ignore[name-defined]
    reward_range = (-np.inf, np.inf)

    def seed(self, seed: int | None = None) -> Any:
        return None


class Wrapper(Env):
    def __init__(self, env: Any) -> None:
        self._wrap(with_old_api(env))

    def _wrap(self, env: Any) -> None:
        self.env = env
        self.action_space, self.observation_space = env.action_space, env.observation_space
        self.reward_range = getattr(env, "reward_range", Env.reward_range)
        self.metadata: Any = getattr(env, "metadata", Env.metadata)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self.env, name)

    @property
    def spec(self) -> Any:
        return getattr(self.env, "spec", None)

    @property
    def unwrapped(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)

    @property
    def np_random(self) -> Any:
        return self.env.np_random

    def reset(self, **kwargs: Any) -> Any:
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Any:
        return self.env.step(action)

    def seed(self, seed: int | None = None) -> Any:
        return self.env.seed(seed)

    def render(self, mode: str = "human", **kwargs: Any) -> Any:
        return self.env.render(mode, **kwargs)

    def close(self) -> None:
        self.env.close()


class ObservationWrapper(Wrapper):
    def reset(self, **kwargs: Any) -> Any:
        return self.observation(self.env.reset(**kwargs))

    def step(self, action: Any) -> Any:
        observation, reward, done, info = self.env.step(action)
        return self.observation(observation), reward, done, info


class RewardWrapper(Wrapper):
    def step(self, action: Any) -> Any:
        observation, reward, done, info = self.env.step(action)
        return observation, self.reward(reward), done, info


class ActionWrapper(Wrapper):
    def step(self, action: Any) -> Any:
        return self.env.step(self.action(action))


class TimeLimit(Wrapper):
    def __init__(self, env: Any, max_episode_steps: int) -> None:
        super().__init__(env)
        self._max_episode_steps, self._elapsed_steps = max_episode_steps, 0

    def reset(self, **kwargs: Any) -> Any:
        self._elapsed_steps = 0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Any:
        observation, reward, done, info = self.env.step(action)
        self._elapsed_steps += 1
        if self._elapsed_steps >= self._max_episode_steps:
            info["TimeLimit.truncated"], done = not done, True
        return observation, reward, done, info


class FilterObservation(ObservationWrapper):
    def __init__(self, env: Any, filter_keys: list[str]) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Dict({key: env.observation_space[key] for key in filter_keys})

    def observation(self, observation: Any) -> Any:
        return {key: observation[key] for key in self.observation_space}


class FlattenObservation(ObservationWrapper):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        size = gymnasium.spaces.flatdim(env.observation_space)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (size,), np.float32)

    def observation(self, observation: Any) -> Any:
        return gymnasium.spaces.flatten(self.env.observation_space, observation)


class FlattenDictWrapper(FlattenObservation):
    """Baselines 0.1.5's way to filter and flatten, which keeps the keys in the order given."""

    def __init__(self, env: Any, dict_keys: list[str]) -> None:
        kept = FilterObservation(env, dict_keys)
        kept.observation_space = gymnasium.spaces.Dict([(key, env.observation_space[key]) for key in dict_keys])
        super().__init__(kept)


class _Generator(np.random.Generator):
    randint = np.random.Generator.integers


class _FromGymnasium(Wrapper):
    """The old API for an env whose `reset` takes the seed."""

    def __init__(self, env: Any) -> None:
        self._wrap(env)
        self._next_seed: dict[str, int] = {}
        self._viewer = SimpleImageViewer(self.metadata.get("render_fps"))

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or name == "env":
                raise
            return self.env.get_wrapper_attr(name)  # Gymnasium's wrappers forward nothing.

    def seed(self, seed: int | None = None) -> Any:
        self._next_seed = {} if seed is None else {"seed": int(seed)}
        return [seed]

    def reset(self, **kwargs: Any) -> Any:
        seed, self._next_seed = self._next_seed, {}
        observation, _ = self.env.reset(**{**seed, **kwargs})
        # Baselines' Atari wrappers call `unwrapped.np_random.randint`.
        if type(getattr(self.unwrapped, "_np_random", None)) is np.random.Generator:
            self.unwrapped._np_random = _Generator(self.unwrapped._np_random.bit_generator)
        return observation

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if truncated:
            info["TimeLimit.truncated"] = not terminated
        return observation, reward, bool(terminated or truncated), info

    def render(self, mode: str = "human", **kwargs: Any) -> Any:
        # Gymnasium wants the mode before the env is made. Frames serve both modes, and cost nothing until asked for.
        modes = self.metadata.get("render_modes", ())
        if self.unwrapped.render_mode is None:
            self.unwrapped.render_mode = "rgb_array" if "rgb_array" in modes else mode
        frame = self.unwrapped.render()
        if mode == "human" and self.unwrapped.render_mode == "rgb_array":
            self._viewer.imshow(frame)
            return self._viewer.isopen
        return frame

    def close(self) -> None:
        self._viewer.close()
        self.env.close()


def with_old_api(env: Any) -> Any:
    """`env` itself if it is written for gym, and otherwise a wrapper that makes it look so."""
    if isinstance(env, Wrapper) or not isinstance(env, gymnasium.Env):
        return env
    parameters = inspect.signature(env.reset).parameters
    if "seed" in parameters:
        is_new = "return_info" not in parameters  # gym 0.22 to 0.25 took both.
    else:
        is_new = not hasattr(env, "seed") and any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return _FromGymnasium(env) if is_new else env if hasattr(env, "seed") else _Unseeded(env)


class _Unseeded(Wrapper):
    """An old-style env on Gymnasium's base class, which has no `seed`."""

    def __init__(self, env: Any) -> None:
        self._wrap(env)

    def seed(self, seed: int | None = None) -> Any:
        self.env.np_random = _Generator(np.random.PCG64(seed))
        return [seed]
