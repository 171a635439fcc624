"""Work that goes on beside training."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from typing import Callable, Iterator

from .. import signals

_SECONDS_BETWEEN_LOOKS = 0.5


@contextlib.contextmanager
def repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call ``action`` on a thread, every so often, until the block ends. The end waits for a call under way."""
    ended, process = threading.Event(), os.getpid()

    def repeat() -> None:
        while not ended.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, name="baselines_ckpt run", daemon=True)
    thread.start()
    try:
        yield
    finally:
        if os.getpid() == process:  # a forked child has no such thread
            ended.set()
            thread.join()


def end_with(trainer: int, parent: int) -> None:
    """In a worker. One that is forked holds both ends of its own pipe, so it never finds that closed."""

    def wait_and_exit() -> None:
        while os.getppid() == parent and signals.reaches(trainer):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=wait_and_exit, daemon=True).start()
