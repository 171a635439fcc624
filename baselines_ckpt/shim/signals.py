"""Hold SIGTERM and Ctrl-C back until a save is possible and done."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import signal
import threading
from typing import Any, Callable, Iterator

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_holds: list[list[int]] = []


@contextlib.contextmanager
def held() -> Iterator[list[int]]:
    """Collect signals, and deliver the first if the block ends normally. A second Ctrl-C acts at once."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():  # only that one may handle signals
        yield received
        return

    def note(number: int, frame: Any) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    handled = [number for number in _SIGNALS if signal.getsignal(number) not in (None, signal.SIG_IGN)]
    previous = {number: signal.signal(number, note) for number in handled}
    _holds.append(received)
    try:
        yield received
    finally:
        _holds.pop()
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        os.kill(os.getpid(), received[0])


def shield_workers(original: Callable[..., None], envs: Any, env_fns: Any, *args: Any, **kwargs: Any) -> None:
    """A terminal or a scheduler signals every process, but the envs must last until the update is over."""
    if not _holds:
        return original(envs, env_fns, *args, **kwargs)
    original(envs, [functools.partial(_deaf, make_env) for make_env in env_fns], *args, **kwargs)
    # At exit, multiprocessing would send them SIGTERM and wait.
    for worker in envs.ps:
        atexit.register(worker.kill)


def _deaf(make_env: Callable[[], Any]) -> Any:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    return make_env()
