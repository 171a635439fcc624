"""Work that goes on beside training."""

from __future__ import annotations

import contextlib
import os
import threading
from typing import Callable, Iterator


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
