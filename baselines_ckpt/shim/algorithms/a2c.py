"""a2c."""

from __future__ import annotations

import functools
from typing import Callable, ClassVar

from ..loops import Loop
from ..patching import closure_of
from .with_runner import WithRunner


class A2c(WithRunner):
    name = "a2c"
    learns: ClassVar[tuple[str, ...]] = ("a2c.a2c:learn",)
    loop_names = (*WithRunner.loop_names, "model", "train")
    builds_model: ClassVar[tuple[str, ...]] = ("a2c.a2c:Model.__init__",)

    def resumed(self, loop: Loop) -> None:
        """A learning rate's Scheduler counts the steps itself, from 0."""
        model = loop["model"]
        known = {id(value): value for value in [*vars(model).values(), *closure_of(model.train).values()]}
        for value in known.values():
            if type(value).__name__ == "Scheduler":
                value.schedule = functools.partial(_later, value.schedule, self.first_step / self.total)


def _later(schedule: Callable[[float], float], done_before: float, done: float) -> float:
    """A schedule maps the share of the run that is done to a factor on the learning rate."""
    return schedule(done_before + done)
