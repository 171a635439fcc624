"""Envs and spaces: gym 0.15's API, in which we hand them on, and Gymnasium's, in which many arrive."""

from __future__ import annotations

from typing import Any, Dict, Tuple

from typing_extensions import Protocol

# What `step` returns in gym 0.15: the observation, the reward, whether the episode is over, and extra information.
Step = Tuple[Any, float, bool, Dict[str, Any]]


class Space(Protocol):
    @property
    def shape(self) -> tuple[int, ...] | None: ...

    def sample(self) -> Any: ...
    def seed(self, seed: int | None = None) -> object: ...


class EnvSpec(Protocol):
    id: str
    max_episode_steps: int | None


class Env(Protocol):
    """An env with gym 0.15's API."""

    observation_space: Space
    action_space: Space
    metadata: dict[str, Any]

    @property
    def spec(self) -> EnvSpec | None: ...
    @property
    def unwrapped(self) -> Any: ...

    def seed(self, seed: int | None = None) -> object: ...
    def reset(self) -> Any: ...
    def step(self, action: Any) -> Step: ...
    def render(self, mode: str = "human") -> Any: ...
    def close(self) -> None: ...


class GymnasiumEnv(Protocol):
    observation_space: Space
    action_space: Space
    metadata: dict[str, Any]
    render_mode: str | None

    @property
    def unwrapped(self) -> Any: ...

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]: ...
    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]: ...
    def render(self) -> Any: ...
    def close(self) -> None: ...
    def get_wrapper_attr(self, name: str) -> Any: ...
