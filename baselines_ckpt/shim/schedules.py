"""Make a resumed ``learn`` run the remaining steps, with its schedules going on from where they were.

Each function changes the arguments of a call that is to start at step ``start``.
"""

from __future__ import annotations

import contextvars
from typing import Any, Callable, Dict

Arguments = Dict[str, Any]

_resumed: contextvars.ContextVar[tuple[int, int] | None] = contextvars.ContextVar("resumed", default=None)


def shorten(arguments: Arguments, start: int) -> None:
    arguments["total_timesteps"] -= start


def ppo2(arguments: Arguments, start: int) -> None:
    batch, total = arguments["env"].num_envs * arguments["nsteps"], arguments["total_timesteps"]
    share = ((total - start) // batch) / max(total // batch, 1)
    for name in ("lr", "cliprange"):
        if callable(arguments[name]):
            # These take the fraction of the run that is left.
            arguments[name] = lambda left, schedule=arguments[name]: schedule(left * share)
    shorten(arguments, start)


def scheduler(arguments: Arguments, start: int) -> None:
    """For a2c, acer and acktr, whose models build a ``Scheduler`` that ``new_scheduler`` then adjusts."""
    _resumed.set((start, arguments["total_timesteps"]))
    shorten(arguments, start)


def new_scheduler(original: Callable[..., None], instance: Any, *args: Any, **kwargs: Any) -> None:
    original(instance, *args, **kwargs)
    resumed, schedule = _resumed.get(), instance.schedule
    if resumed:
        start, total = resumed
        instance.schedule = lambda done: schedule((start + done * (total - start)) / total)


def deepq(arguments: Arguments, start: int) -> None:
    total, callback = arguments["total_timesteps"], arguments["callback"]
    lengths = {
        "exploration": int(arguments["exploration_fraction"] * total),
        "beta_schedule": arguments["prioritized_replay_beta_iters"] or total,
    }

    def adjusting_callback(variables: dict[str, Any], module: dict[str, Any]) -> Any:
        for name, length in lengths.items():
            schedule = variables[name]
            if variables["t"] == 0 and schedule is not None:
                schedule.schedule_timesteps = max(length, 1)
                schedule.initial_p, schedule.schedule_timesteps = schedule.value(start), max(length - start, 1)
        return callback and callback(variables, module)

    arguments["callback"] = adjusting_callback
    shorten(arguments, start)
