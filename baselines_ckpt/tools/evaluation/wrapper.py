"""The base of the wrappers that stand between an env and a policy."""

from __future__ import annotations

from typing import Any

from ...protocols.gym import Env, EnvSpec, Step


class Wrapper:
    """Passes everything on, in gym 0.15's API. It is not gym's own class, because the env may be of any gym."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self.observation_space = env.observation_space
        self.action_space = env.action_space
        self.metadata: dict[str, Any] = getattr(env, "metadata", {})

    @property
    def spec(self) -> EnvSpec | None:
        return getattr(self.env, "spec", None)

    @property
    def unwrapped(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)

    def seed(self, seed: int | None = None) -> object:
        return self.env.seed(seed)

    def reset(self) -> Any:
        return self.env.reset()

    def step(self, action: Any) -> Step:
        return self.env.step(action)

    def render(self, mode: str = "human") -> Any:
        return self.env.render(mode)

    def close(self) -> None:
        self.env.close()
