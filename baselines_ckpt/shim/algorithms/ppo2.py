"""ppo2. Its schedules and the numbering of ``save_interval`` follow the loop's counter."""

from __future__ import annotations

from ..patching import PYPI
from .with_runner import WithRunner


class Ppo2(WithRunner):
    name = "ppo2"
    module = "ppo2.ppo2"
    scopes = ("ppo2_model",)
    builds_model = "ppo2.model:Model.__init__"
    builds_runner = "ppo2.runner:Runner.__init__"
    pause = "ppo2.runner:Runner.run"
    clock = "tfirststart"

    def adapt_arguments(self, save_path: str | None) -> None:
        """A recurrent network needs an env for each minibatch, even if it is only built to be loaded and played."""
        network = self.arguments.get("network") or self.arguments.get("policy")
        is_recurrent = "lstm" in getattr(network, "__qualname__", str(network)).lower()
        if is_recurrent and self.total == 0 and self.env.num_envs < self.arguments["nminibatches"]:
            self.arguments.update(nminibatches=1, nsteps=1)


class PypiPpo2(Ppo2):
    edition = PYPI
    scopes = ("model",)
    builds_model = "ppo2.ppo2:Model.__init__"
    builds_runner = "ppo2.ppo2:Runner.__init__"
    pause = "ppo2.ppo2:Runner.run"
    takes_load_path = False
    network_arguments = ("policy",)
