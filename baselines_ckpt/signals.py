"""Let a save finish before a signal handler runs.

Python runs a handler in the main thread, in the middle of whatever that is doing. A handler that saved during a save
would wait for ever for its own thread's lock. If it went ahead instead, the interrupted save would then replace the
newer weights with older ones. Masking signals does not help, because any other thread can receive them.
"""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from types import FrameType
from typing import Callable, Iterator, Optional

Handler = Callable[[int, Optional[FrameType]], object]


class _Postponed:
    """Takes the place of one signal's handler, and calls it at the end if the signal has arrived."""

    def __init__(self, number: int, handler: Handler) -> None:
        self._number, self._handler = number, handler
        self._process = os.getpid()
        self._arrivals: list[FrameType | None] = []

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() == self._process:
            self._arrivals.append(frame)
        else:  # a forked child has no save to finish
            self._handler(number, frame)

    def end(self) -> None:
        still_installed = signal.getsignal(self._number) is self
        if still_installed:
            signal.signal(self._number, self._handler)
        for frame in self._arrivals:
            self._handler(self._number, frame)


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Run Python's signal handlers after this block, not inside it. A plain Ctrl-C still interrupts at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with contextlib.ExitStack() as endings:
        for number in range(1, signal.NSIG):
            handler = signal.getsignal(number)
            if callable(handler) and handler is not signal.default_int_handler:
                stand_in = _Postponed(number, handler)
                endings.callback(stand_in.end)
                signal.signal(number, stand_in)
        yield
