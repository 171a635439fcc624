"""The base of the wrappers that stand between an env and a policy."""

from __future__ import annotations

from typing import Any

from ...protocols.gym import Env


class Wrapper:
    """Passes on all that a subclass does not change. It is not gym's own class, because the env may be of any gym."""

    def __init__(self, env: Env) -> None:
        self.env = env

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)
