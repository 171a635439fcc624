"""Replace a file so that a kill, a full disk or a second writer leaves the old content or the new, never a mix.

A writer holds ``.NAME.lock`` and fills ``.NAME.partial``. The names are fixed, so the next writer of a path clears
what a dead one left without listing the folder. Readers take no lock, and so work on read-only media.
"""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import sys
from typing import Any, Iterable, Iterator

from ..errors import CheckpointError

LEFTOVER = re.compile(r"(?s)\.(?P<name>.+)\.(lock|partial)")
# Some network and virtual file systems can neither lock a file nor sync a folder. Saving there must still work.
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)


def write(path: str, chunks: Iterable[Any], overwrite: bool = True) -> None:
    """Make these buffers the content of ``path``, durably."""
    path = os.path.realpath(path) if os.path.islink(path) else path
    with locked(path):
        check_replaceable(path, overwrite)
        with staged(path, chunks):
            commit(path)


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Make the path's folder and be the path's only writer. An OSError inside becomes a CheckpointError."""
    try:
        _make_folder(os.path.dirname(path))
        with contextlib.nullcontext() if sys.platform == "win32" else _lock(_beside(path, "lock")):
            yield
    except OSError as error:
        raise CheckpointError(f"cannot write {path}: {error.strerror or error}; check its folder and disk") from error


@contextlib.contextmanager
def staged(path: str, chunks: Iterable[Any]) -> Iterator[str]:
    """Put content on the disk beside ``path``, ready for ``commit``."""
    partial = _beside(path, "partial")
    unstage(path)  # not truncated, because a dead writer may have linked it into a save
    try:
        with open(partial, "xb") as file:
            fill(file, chunks)
        with contextlib.suppress(OSError):  # there is no earlier file, or the file system has no modes
            shutil.copymode(path, partial)
        yield partial
    finally:
        unstage(path)


def unstage(path: str) -> None:
    discard(_beside(path, "partial"))


def fill(file: Any, chunks: Iterable[Any]) -> None:
    file.writelines(chunks)
    file.flush()
    os.fsync(file.fileno())


def commit(path: str, staged_as: str | None = None) -> None:
    """Put in place what was staged for ``path``, or for ``staged_as``."""
    os.replace(_beside(staged_as or path, "partial"), path)
    sync_folder(os.path.dirname(path))


def check_replaceable(path: str, overwrite: bool = True) -> None:
    """A rename would replace what a plain write leaves alone, such as a device or a file made read-only."""
    if not overwrite and os.path.lexists(path):
        raise CheckpointError(f"{path} exists; add --force (force=True) to replace it")
    if os.path.exists(path) and not (os.path.isfile(path) and os.access(path, os.W_OK)):
        raise CheckpointError(f"cannot write {path}: it is read-only or not a regular file; choose another path")


def discard(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def sync_folder(folder: str) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder or ".", os.O_RDONLY)
        try:
            with _where_supported():
                os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _beside(path: str, suffix: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.{suffix}")


def _make_folder(folder: str) -> None:
    if folder and not os.path.lexists(folder):
        _make_folder(os.path.dirname(folder))
        os.makedirs(folder, exist_ok=True)
        sync_folder(os.path.dirname(folder))


@contextlib.contextmanager
def _lock(path: str) -> Iterator[None]:
    import fcntl

    while True:
        with open(path, "ab") as file:
            with _where_supported():
                fcntl.flock(file, fcntl.LOCK_EX)
            if still_at(path, file):  # or else the writer we waited for has removed it
                try:
                    yield
                    return
                finally:
                    discard(path)


def still_at(path: str, file: Any) -> bool:
    """Whether ``path`` still names this open file."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def _where_supported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
