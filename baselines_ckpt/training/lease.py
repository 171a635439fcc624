"""Keep a second job off a local path for as long as the first one lives, and no longer.

On one machine a lock settles that. Between machines it may be missing, or outlive its holder. So the holder also
rewrites a file that names it, and one on another machine counts as dead once that file stands still.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import socket
import time
import warnings
from pathlib import Path
from typing import Iterator, NamedTuple

from .. import formats, signals
from ..errors import CheckpointError, CheckpointWarning, printable
from ..storage import atomic, files, locks, scratch
from ..storage.urls import is_url
from .threads import repeating

_SECONDS_BETWEEN_BEATS = 2.0
_SECONDS_OF_SILENCE = 10.0
_SECONDS_TO_DIE = 2.0  # a job that has just been killed holds its lock until its memory is freed

_held_here: set[str] = set()


class _Holder(NamedTuple):
    host: str
    process: int
    beat: str


def stem_of(save_path: str) -> str:
    """The name that the run at this path has in every format."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CheckpointWarning)  # that the format goes against the name
        path = formats.destination(save_path, "ckpt").path
    return path[: -len(".ckpt")] if path.endswith(".ckpt") else path


@contextlib.contextmanager
def held(save_path: str, is_inherited: bool = False) -> Iterator[None]:
    """Refuse if another job has this path. A URL has no lock: there, ``status.Reporter`` stops the older job."""
    name = "" if is_url(save_path) else files.resolved(stem_of(save_path)) + ".run"
    if is_inherited:  # an ancestor holds it for this process, as long as that lives
        _held_here.add(name)
    if not name or name in _held_here:
        yield
        return
    holder_file, _ = scratch.names(name, "holder")
    process, beats = os.getpid(), itertools.count()

    def beat() -> None:
        with contextlib.suppress(OSError):  # a full disk must not end the run
            Path(holder_file).write_text(f"{socket.gethostname()} {process} {next(beats)}\n", "utf-8")

    with atomic.locked(holder_file):  # which makes the folder, or says why it cannot
        pass
    with contextlib.ExitStack() as lock:
        _take(lock, name, holder_file, save_path)
        _held_here.add(name)
        try:
            beat()
            with repeating(beat, _SECONDS_BETWEEN_BEATS):
                yield
        finally:
            _held_here.discard(name)
            if os.getpid() == process:
                with contextlib.suppress(OSError):
                    os.unlink(holder_file)


def _take(lock: contextlib.ExitStack, name: str, holder_file: str, save_path: str) -> None:
    began, first_seen, is_locked = time.monotonic(), None, False
    while time.monotonic() - began < _SECONDS_OF_SILENCE:
        if not is_locked:
            with contextlib.suppress(BlockingIOError):
                lock.enter_context(locks.held(name, wait=False))
                is_locked = True
        holder = _holder_in(holder_file)
        first_seen = first_seen or holder
        is_here = holder.host == socket.gethostname() if holder else not os.path.exists(holder_file)  # or mid-beat
        if is_locked and is_here:
            return
        # One that is suspended writes nothing, but has not died.
        keeps_the_lock = is_here and time.monotonic() - began > _SECONDS_TO_DIE
        if holder is not None and (holder != first_seen or (keeps_the_lock and signals.reaches(holder.process))):
            raise CheckpointError(
                f"{save_path} is in use by process {holder.process} on {printable(holder.host)}; "
                "stop that job, or choose another --save_path"
            )
        time.sleep(0.1)


def _holder_in(holder_file: str) -> _Holder | None:
    try:
        host, process, beat = files.head(holder_file).decode().split()
        return _Holder(host, int(process), beat)
    except (OSError, ValueError):
        return None
