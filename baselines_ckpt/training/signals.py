"""Hold SIGTERM and Ctrl-C back until a save is possible and done."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from types import FrameType
from typing import Iterator

STOPPING = (signal.SIGTERM, signal.SIGINT)


@contextlib.contextmanager
def held() -> Iterator[list[int]]:
    """Collect signals, and deliver the first if the block ends normally. A second Ctrl-C acts at once."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():  # only that one may handle signals
        yield received
        return

    def note(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    handled = [number for number in STOPPING if signal.getsignal(number) not in (None, signal.SIG_IGN)]
    previous = {number: signal.signal(number, note) for number in handled}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        os.kill(os.getpid(), received[0])
