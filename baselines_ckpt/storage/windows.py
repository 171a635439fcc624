"""What Windows needs in place of POSIX's ways. There, a file that anyone has open cannot be replaced or deleted."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
import time
from typing import BinaryIO, Callable, Iterator, TypeVar

Result = TypeVar("Result")

_PAUSE_SECONDS = 0.02
_PATIENCE_SECONDS = 5


def patiently(action: Callable[[], Result]) -> Result:
    """Give a reader, a virus scanner or a rename that is under way the time to let go of a file."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return action()
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
        time.sleep(_PAUSE_SECONDS)


@contextlib.contextmanager
def lock_file(path: str) -> Iterator[BinaryIO]:
    """All who want the lock have this file open, so only the last of them succeeds in deleting it."""
    file = patiently(lambda: open(path, "ab"))  # noqa: SIM115
    try:
        with file:
            yield file
    finally:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            os.unlink(path)


def lock(file: BinaryIO, wait: bool) -> None:
    """Lock the first byte until the file is closed. msvcrt's own waiting gives up after ten seconds."""
    if sys.platform == "win32":
        import msvcrt

        file.seek(0)
        while True:
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                return
            except PermissionError:
                if not wait:
                    raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN), file.name) from None
            time.sleep(_PAUSE_SECONDS)
