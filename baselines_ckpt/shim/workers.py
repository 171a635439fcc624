"""Keep the processes of a SubprocVecEnv alive through a signal that stops the run."""

from __future__ import annotations

import atexit
import functools
import signal
from multiprocessing.process import BaseProcess
from typing import Any, Callable, Iterable

from typing_extensions import Protocol

from ..training import run, signals


class _SubprocVecEnv(Protocol):
    ps: list[BaseProcess]


def shield(
    stock: Callable[..., None], envs: _SubprocVecEnv, env_fns: Iterable[Callable[[], object]], *args: Any, **kwargs: Any
) -> None:
    """A terminal or a scheduler signals every process, but the envs must last until the update is over."""
    entered = run.entered()
    if entered is None or entered.save_path is None:
        return stock(envs, env_fns, *args, **kwargs)
    stock(envs, [functools.partial(_deaf, make_env) for make_env in env_fns], *args, **kwargs)
    # At exit, multiprocessing would send them SIGTERM and wait.
    for worker in envs.ps:
        atexit.register(worker.kill)


def _deaf(make_env: Callable[[], object]) -> object:
    for number in signals.STOPPING:
        signal.signal(number, signal.SIG_IGN)
    return make_env()
