"""What ppo2, a2c, acer and acktr share: a Runner collects a batch, and the model is updated on it."""

from __future__ import annotations

from typing import ClassVar

from ...protocols.baselines import ActorCritic
from .. import views
from ..loops import Loop, Skip
from .base import Algorithm


class WithRunner(Algorithm):
    state_paths: ClassVar[tuple[str, ...]] = ("epinfobuf", "eval_epinfobuf")
    clock: ClassVar[str] = "tstart"

    @staticmethod
    def view(model: ActorCritic) -> views.View:
        return views.of_actor_critic(model)

    @property
    def batch(self) -> int:
        return self.env.num_envs * int(self.arguments["nsteps"])

    def skips(self, loop: Loop) -> list[Skip]:
        updates = range(1, self.total // self.batch + 1)
        return [Skip(updates, self.passes_done(self.batch))]
