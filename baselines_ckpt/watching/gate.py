"""Keep a copy of the weights and an update of them apart, whichever threads they are on."""

from __future__ import annotations

import contextlib
import threading
import time
from types import TracebackType
from typing import Iterator

_SECONDS_BETWEEN_LOOKS = 0.001


class Gate:
    """Each update is a ``with`` block. Updates do not wait for each other, and take no lock while it is open."""

    def __init__(self) -> None:
        self._under_way: set[int] = set()
        self._closing = threading.RLock()
        self._closures = 0
        #: Whether the last update has failed, and so may be half done.
        self.is_broken = False

    def __enter__(self) -> None:
        thread = threading.get_ident()
        self._under_way.add(thread)
        if self._closures:
            self._under_way.discard(thread)
            with self._closing:
                self._under_way.add(thread)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.is_broken = error is not None
        self._under_way.discard(threading.get_ident())

    @contextlib.contextmanager
    def closed(self, seconds: float) -> Iterator[bool]:
        """Let no update begin. It gives whether those under way have ended within the time."""
        with self._closing:
            self._closures += 1
            try:
                deadline = time.monotonic() + seconds
                while self._under_way and time.monotonic() < deadline:
                    time.sleep(_SECONDS_BETWEEN_LOOKS)
                yield not self._under_way
            finally:
                self._closures -= 1
