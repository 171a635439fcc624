"""Point Baselines' saving and loading at this package, without editing a file of it."""

from __future__ import annotations

import functools
from typing import Any, Callable

from ..live import normalisation
from . import command_line, learning, methods, models, workers
from .algorithms import ALGORITHMS
from .patching import when_imported, wrap


@functools.lru_cache(maxsize=None)
def install() -> None:
    """Register every hook, once. Nothing of Baselines is imported."""
    for function in (methods.save_variables, methods.load_variables, methods.save_state, methods.load_state):
        wrap(f"common.tf_util:{function.__name__}", function)
    wrap("common.running_mean_std:TfRunningMeanStd.__init__", _new_statistics)
    wrap("common.vec_env.subproc_vec_env:SubprocVecEnv.__init__", workers.shield)
    when_imported("run", command_line.hook_driver)
    models.hook_policies()

    # acktr uses a2c's Runner, which must be hooked only once.
    hooks: dict[tuple[str, str | None], Callable[..., object]] = {}
    for algorithm in ALGORITHMS:
        algorithm.install()
        models.hook_model(algorithm)
        hooks[f"{algorithm.module}:learn", algorithm.edition] = functools.partial(learning.learn, algorithm)
        if algorithm.builds_runner:
            hooks[algorithm.builds_runner, algorithm.edition] = learning.before_runner
        if algorithm.pause:
            hooks[algorithm.pause, algorithm.edition] = learning.pause_before
    for (target, edition), around in hooks.items():
        wrap(target, around, edition)


def _new_statistics(
    stock: Callable[..., None], statistics: normalisation.TfRunningMeanStd, *args: Any, **kwargs: Any
) -> None:
    stock(statistics, *args, **kwargs)
    normalisation.watch(statistics)
