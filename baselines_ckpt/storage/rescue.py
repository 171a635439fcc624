"""Keep on this machine, in a folder ``unsent-*``, a trained model that could not be saved where it belongs."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import threading
from typing import Callable, Iterator

from ..errors import CheckpointError, Unreachable
from .urls import is_url

#: Writes the save under a local name, and returns the path that it got.
SaveTo = Callable[[str], str]

_SECONDS_FOR_A_DISK = 5  # a network mount can hang as a store does


@contextlib.contextmanager
def kept_on_failure(url: str, save_to: SaveTo) -> Iterator[None]:
    """If the block cannot reach ``url``, keep the save here, and say so in the error."""
    try:
        yield
    except Unreachable as error:
        _say_where(error, _keep(url, save_to))
        raise


class Unsent:
    """For the last saves of a run, whose process may be killed while it waits for them."""

    def __init__(self, path: str) -> None:
        self._path = path
        #: The step of each save that has been kept.
        self._kept: dict[str, int] = {}

    @contextlib.contextmanager
    def until_written(self, save_to: SaveTo, step: int) -> Iterator[None]:
        """Keep the save here while the block is slow to write it, and for good if that fails."""
        kept = None

        def keep() -> None:
            nonlocal kept
            kept = _keep(self._path, save_to)
            if kept:
                self._discard_up_to(step)
                self._kept[kept] = step

        timer = threading.Timer(0 if is_url(self._path) else _SECONDS_FOR_A_DISK, keep)
        timer.start()
        try:
            try:
                yield
            finally:
                timer.cancel()
                timer.join()
        except CheckpointError as error:
            if kept is None:
                keep()
            # A later save may have taken its place while the block waited.
            _say_where(error, kept and max(dict(self._kept), key=self._kept.__getitem__))
            raise
        self._discard_up_to(step)

    def _discard_up_to(self, step: int) -> None:
        for save, saved_step in list(self._kept.items()):
            if saved_step <= step:
                shutil.rmtree(os.path.dirname(save), ignore_errors=True)


def _keep(path: str, save_to: SaveTo) -> str | None:
    for parent in (os.curdir, None):  # None is the system's temporary folder, which may not outlive the job
        with contextlib.suppress(OSError):
            folder = os.path.abspath(tempfile.mkdtemp(prefix="unsent-", dir=parent))
            try:
                return save_to(os.path.join(folder, os.path.basename(path)))
            except CheckpointError:
                shutil.rmtree(folder)
    return None


def _say_where(error: CheckpointError, kept: str | None) -> None:
    if kept:
        error.args = (f"{error}. The save is kept on this machine, as {kept}",)
