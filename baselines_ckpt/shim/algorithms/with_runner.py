"""What ppo2, a2c, acer and acktr share: a Runner collects a batch, and the model is updated on it."""

from __future__ import annotations

from typing import ClassVar

from ...network.roles import OPTIMIZER, role
from ...protocols.baselines import ActorCritic
from .. import graphs
from ..loops import Loop, Skip
from ..patching import names_in
from . import model_parts
from .base import Algorithm


class WithRunner(Algorithm):
    loop_names: ClassVar[tuple[str, ...]] = ("nsteps", "Runner", "run")
    builds_runner = "Runner.__init__"
    pauses = ("Runner.run",)
    state_paths: ClassVar[tuple[str, ...]] = ("epinfobuf", "eval_epinfobuf")
    clock: ClassVar[str] = "tstart"

    @staticmethod
    def parts_of(model: ActorCritic) -> model_parts.ModelParts:
        return model_parts.of_actor_critic(model)

    def collides(self) -> bool:
        """These share the variables of a policy that the script has built beforehand. Only a model has an optimizer."""
        if "reset_default_graph" in names_in(self.learn):
            return False
        scope = f"{self.name}_model" if "network" in self.parameters else "model"
        return any(role(name) == OPTIMIZER for name in graphs.variables_in([scope]))

    @property
    def batch(self) -> int:
        return self.env.num_envs * int(self.arguments["nsteps"])

    @property
    def planned_steps(self) -> int:
        return self.total // self.batch * self.batch

    def skips(self, loop: Loop) -> list[Skip]:
        updates = range(1, self.total // self.batch + 1)
        return [Skip(updates, self.passes_done(self.batch))]
