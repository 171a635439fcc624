"""How to make an env, for each origin of an id: old code, gym itself, or Gymnasium's registry."""

from __future__ import annotations

import copy
import dataclasses
import functools
import importlib
import re
from typing import Any, Callable

import gymnasium

from ....protocols.gym import Env
from .. import error
from ..adapters import with_old_api
from . import catalogue, retirement

env_id_re = re.compile(r"^(?:[\w:-]+/)?([\w:.-]+?)(?:-v(\d+))?$")

_LIMIT_TAG = "wrapper_config.TimeLimit.max_episode_steps"
_STAND_IN = __name__.rsplit(".", 2)[0]


def load(name: str) -> Callable[..., Any]:
    """The class or function that `module:name` stands for."""
    module, _, attribute = name.partition(":")
    if module.startswith("gym."):
        module = _STAND_IN + module[len("gym") :]
    return getattr(importlib.import_module(module), attribute)


class EnvSpec:
    additional_wrappers = ()  # Gymnasium's wrappers add themselves to a copy of their env's spec.

    def __init__(
        self,
        id: str,
        entry_point: str | Callable[..., Any] | None = None,
        reward_threshold: float | None = None,
        kwargs: dict[str, Any] | None = None,
        nondeterministic: bool = False,
        tags: dict[str, Any] | None = None,
        max_episode_steps: int | None = None,
        timestep_limit: int | None = None,
        **unused: object,  # Such as `trials` of 2017, or Gymnasium's `order_enforce`.
    ) -> None:
        match = env_id_re.match(id)
        if not match:
            raise error.Error(f"{id!r} cannot be an env's id, which looks like MyEnv-v0")
        self.id = id
        self.reward_threshold = reward_threshold
        self.nondeterministic = nondeterministic
        self.tags = dict(tags or {})
        # The limit had two other spellings before 2019.
        self.max_episode_steps = max_episode_steps or timestep_limit or self.tags.get(_LIMIT_TAG)
        self.tags[_LIMIT_TAG] = self.max_episode_steps
        self._env_name = match.group(1)
        self._kwargs = kwargs or {}
        # Baselines takes an env's type from the text of its entry point, and fails on anything but text.
        self.entry_point = entry_point if isinstance(entry_point, str) else _as_text(entry_point)
        self._creator = entry_point if callable(entry_point) else None

    @property
    def kwargs(self) -> dict[str, Any]:
        return self._kwargs

    @property
    def timestep_limit(self) -> int | None:
        return self.max_episode_steps

    @property
    def _entry_point(self) -> str:
        return self.entry_point

    def make(self, **kwargs: Any) -> Env:
        """The env without its time limit."""
        env = self._create({**self._kwargs, **kwargs})
        if hasattr(env, "_reset") and hasattr(env, "_step"):
            _use_underscore_methods(env)
        # A copy, because a TimeLimit writes its limit into the spec of the env that it wraps.
        env.unwrapped.spec = copy.copy(self)
        return with_old_api(env)

    def _create(self, kwargs: dict[str, Any]) -> Any:
        if not self.entry_point:
            raise error.Error(f"{self.id} was registered without an entry point")
        creator = self._creator or load(self.entry_point)
        return creator(**kwargs)

    def for_gymnasium(self) -> gymnasium.envs.registration.EnvSpec:
        return gymnasium.envs.registration.EnvSpec(
            self.id,
            entry_point=self._creator or self.entry_point,
            reward_threshold=self.reward_threshold,
            max_episode_steps=self.max_episode_steps,
            kwargs=self._kwargs,
        )

    def __repr__(self) -> str:
        return f"EnvSpec({self.id})"


def _as_text(creator: Callable[..., Any] | None) -> str:
    if creator is None:
        return ""
    return f"{getattr(creator, '__module__', '')}:{getattr(creator, '__name__', '')}"


def _use_underscore_methods(env: Any) -> None:
    """Until 2018 an env defined `_step`, `_reset` and so on, and `_render(close=True)` closed its window."""
    if getattr(env, "_gym_disable_underscore_compat", False):
        return
    for name in "step", "reset", "seed", "close":
        if _is_only_underscored(env, name):
            setattr(env, name, getattr(env, "_" + name))
    if _is_only_underscored(env, "render"):
        env.render = functools.partial(_render_without_closing, env)
        if not hasattr(env, "_close"):
            env.close = functools.partial(env._render, "human", close=True)


def _is_only_underscored(env: object, name: str) -> bool:
    """Whether the env has the method `_name`, and `name` itself only from a base class of gym's."""
    defined_in = getattr(getattr(env, name, None), "__module__", None) or ""
    is_inherited = defined_in.startswith(("gymnasium.", _STAND_IN))
    return is_inherited and callable(getattr(env, "_" + name, None))


def _render_without_closing(env: Any, mode: str = "human") -> Any:
    return env._render(mode, close=False)


class BuiltInSpec(EnvSpec):
    """One of gym's own ids."""

    def __init__(self, entry: catalogue.Entry) -> None:
        super().__init__(
            entry.id,
            entry_point="gym.envs." + entry.class_path,
            reward_threshold=entry.reward_threshold,
            kwargs=dict(entry.kwargs or {}),
            max_episode_steps=entry.max_episode_steps,
        )
        self._successor = entry.successor
        self.is_retired = entry.successor is not None

    def _create(self, kwargs: dict[str, Any]) -> Any:
        self.warn_if_retired()
        return super()._create(kwargs)

    def warn_if_retired(self) -> None:
        if self._successor:
            load(self.entry_point)  # This imports the package that registers the successor.
            retirement.warn_once(self.id, self._successor)


class GymnasiumSpec(EnvSpec):
    """An id that only Gymnasium's registry has."""

    def __init__(self, spec: gymnasium.envs.registration.EnvSpec) -> None:
        super().__init__(
            spec.id,
            entry_point=spec.entry_point,
            reward_threshold=spec.reward_threshold,
            kwargs=spec.kwargs,
            nondeterministic=spec.nondeterministic,
            max_episode_steps=spec.max_episode_steps,
        )
        self.entry_point = _as_gym_laid_it_out(self.entry_point)
        self._original = spec

    def make(self, **kwargs: Any) -> Env:
        # Gymnasium's own wrappers would reject an old-style env.
        bare = dataclasses.replace(
            self._original, max_episode_steps=None, order_enforce=False, disable_env_checker=True
        )
        return with_old_api(gymnasium.make(bare, **kwargs))


def _as_gym_laid_it_out(entry_point: str) -> str:
    """Baselines picks wrappers and defaults by the last part of the module: `gym.envs.mujoco:HopperEnv`."""
    module, _, name = entry_point.partition(":")
    parts = module.split(".")
    if parts[0] == "ale_py":
        return f"gym.envs.atari:{name}"
    if parts[0] == "gymnasium_robotics":
        return f"gym.envs.robotics:{name}"
    if parts[:2] == ["gymnasium", "envs"] and len(parts) > 2:
        return f"gym.envs.{parts[2]}:{name}"
    return entry_point
