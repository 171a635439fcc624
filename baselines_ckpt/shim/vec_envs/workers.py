"""Keep the processes of a SubprocVecEnv alive through a signal that stops the run, and no longer than their trainer."""

from __future__ import annotations

import atexit
import functools
import os
from multiprocessing.process import BaseProcess
from typing import Any, Callable, Iterable

from typing_extensions import Protocol

from ... import signals
from ...training import run, threads


class _SubprocVecEnv(Protocol):
    ps: list[BaseProcess]


def shield(
    stock: Callable[..., None], envs: _SubprocVecEnv, env_fns: Iterable[Callable[[], object]], *args: Any, **kwargs: Any
) -> None:
    """A terminal or a scheduler signals every process, but the envs must last until the update is over."""
    entered = run.entered()
    if entered is None or entered.save_path is None:
        return stock(envs, env_fns, *args, **kwargs)
    stock(envs, [functools.partial(_in_worker, os.getpid(), make_env) for make_env in env_fns], *args, **kwargs)
    for worker in envs.ps:
        # SIGTERM no longer ends them, and at exit multiprocessing would send that and wait.
        vars(worker)["terminate"] = worker.kill
        atexit.register(worker.kill)


def _in_worker(trainer: int, make_env: Callable[[], object]) -> object:
    if os.getpid() != trainer:
        signals.outlast()
        threads.end_with(trainer, os.getppid())
    return make_env()
