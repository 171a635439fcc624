"""ppo2. Its schedules and the numbering of ``save_interval`` follow the loop's counter."""

from __future__ import annotations

from ..patching import PYPI
from .with_runner import WithRunner


class Ppo2(WithRunner):
    name = "ppo2"
    module = "ppo2.ppo2"
    builds_model = "ppo2.model:Model.__init__"
    builds_runner = "ppo2.runner:Runner.__init__"
    pause = "ppo2.runner:Runner.run"
    clock = "tfirststart"


class PypiPpo2(Ppo2):
    edition = PYPI
    builds_model = "ppo2.ppo2:Model.__init__"
    builds_runner = "ppo2.ppo2:Runner.__init__"
    pause = "ppo2.ppo2:Runner.run"
    takes_load_path = False
    network_arguments = ("policy",)
