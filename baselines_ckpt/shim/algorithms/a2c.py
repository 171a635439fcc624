"""a2c."""

from __future__ import annotations

import inspect
from typing import Callable, ClassVar

from typing_extensions import Protocol

from ..loops import Loop
from ..patching import PYPI
from .with_runner import WithRunner


class Scheduler(Protocol):
    #: Maps the share of the run that is done to a factor on the learning rate.
    schedule: Callable[[float], float]


class A2c(WithRunner):
    name = "a2c"
    module = "a2c.a2c"
    scopes: ClassVar[tuple[str, ...]] = ("a2c_model",)
    builds_model = "a2c.a2c:Model.__init__"
    builds_runner = "a2c.runner:Runner.__init__"
    pause = "a2c.runner:Runner.run"

    def resumed(self, loop: Loop) -> None:
        """The learning rate's Scheduler counts the steps itself, from 0."""
        scheduler = self.scheduler(loop)
        if scheduler is not None:
            schedule, done_before = scheduler.schedule, self.first_step / self.total
            scheduler.schedule = lambda done: schedule(done_before + done)

    def scheduler(self, loop: Loop) -> Scheduler | None:
        return inspect.getclosurevars(inspect.unwrap(loop["model.train"])).nonlocals.get("lr")


class PypiA2c(A2c):
    edition = PYPI
    scopes = ()  # it resets the default graph
    builds_runner = "a2c.a2c:Runner.__init__"
    pause = "a2c.a2c:Runner.run"
    takes_load_path = False
    network_arguments = ("policy",)
