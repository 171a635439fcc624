"""ppo2. Its schedules and the numbering of ``save_interval`` follow the loop's counter."""

from __future__ import annotations

from .with_runner import WithRunner


class Ppo2(WithRunner):
    name = "ppo2"
    learns = ("ppo2.ppo2:learn",)
    builds_model = ("ppo2.model:Model.__init__", "ppo2.ppo2:Model.__init__")
    clock = "tfirststart"

    def adapt_arguments(self, save_path: str | None) -> None:
        """A recurrent network needs an env for each minibatch, even if it is only built to be loaded and played."""
        network = self.arguments.get("network") or self.arguments.get("policy")
        is_recurrent = "lstm" in getattr(network, "__qualname__", str(network)).lower()
        if is_recurrent and self.total == 0 and self.env.num_envs < self.arguments.get("nminibatches", 1):
            self.arguments.update(nminibatches=1, nsteps=1)
