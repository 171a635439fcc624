"""Make the writers of one path take turns, be they threads, processes or users.

The system holds the lock, on a file beside the path, so it ends with its holder, and a leftover file blocks nobody.
"""

from __future__ import annotations

import contextlib
import errno
import os
import sys
import threading
from typing import BinaryIO, ContextManager, Iterator

from ..errors import CheckpointError
from . import files, scratch, windows

# Some network and virtual file systems can neither lock a file nor sync a folder. Saving there must still work.
# NFS gives EBADF for a lock on a file that is open only for reading. On macOS, ENOTSUP is not EOPNOTSUPP.
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.EBADF)

#: The lock files that this process has open, and the thread that each belongs to.
_open_locks: dict[BinaryIO, int] = {}


def held(path: str, wait: bool = True) -> ContextManager[None]:
    """Without ``wait``, a lock that another process or thread holds raises BlockingIOError."""
    return _held_on_windows(path, wait) if sys.platform == "win32" else _held_on_posix(path, wait)


@contextlib.contextmanager
def _held_on_posix(path: str, wait: bool) -> Iterator[None]:
    import fcntl

    while True:
        with _open_lock_file(path) as file, _owned_by_this_thread(path, file):
            try:
                with where_supported():
                    fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                if files.still_at(file.name, file):  # or else the writer we waited for has removed it
                    try:
                        yield
                        return
                    finally:
                        _remove(file)
            finally:
                if not file.closed:
                    # Closing is not enough if C code has forked, because the child then has the file open too.
                    with where_supported():
                        fcntl.flock(file, fcntl.LOCK_UN)


@contextlib.contextmanager
def _held_on_windows(path: str, wait: bool) -> Iterator[None]:
    shared, _ = scratch.names(path, "lock")
    with windows.lock_file(shared) as file, _owned_by_this_thread(path, file):
        with where_supported():
            windows.lock(file, wait)
        yield


@contextlib.contextmanager
def where_supported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


def _open_lock_file(path: str) -> BinaryIO:
    shared, personal = scratch.names(path, "lock")
    try:
        return _create(shared)
    except PermissionError:  # it is another user's, but reading is enough to lock it
        with contextlib.suppress(PermissionError, FileNotFoundError):
            return open(shared, "rb")
    # Ours are readable by all, so this is a leftover of an earlier release, or it has just been removed.
    try:
        return _create(shared)
    except PermissionError:
        return _create(personal)


def _create(lock_path: str) -> BinaryIO:
    file = open(lock_path, "ab")  # noqa: SIM115
    if not os.path.islink(lock_path):
        with contextlib.suppress(OSError):  # it is not ours, or the file system has no modes
            os.fchmod(file.fileno(), os.fstat(file.fileno()).st_mode | 0o444)
    return file


def _remove(file: BinaryIO) -> None:
    if not file.closed:  # as it is in a forked child, whose parent still needs it
        with contextlib.suppress(FileNotFoundError, PermissionError):
            os.unlink(file.name)


@contextlib.contextmanager
def _owned_by_this_thread(path: str, file: BinaryIO) -> Iterator[None]:
    """A thread that asked for its own lock again would wait for ever."""
    for other, thread in list(_open_locks.items()):
        if thread == threading.get_ident() and files.still_at(file.name, other):
            raise CheckpointError(f"cannot write {path} from inside another save to it; wait until that has returned")
    try:
        _open_locks[file] = threading.get_ident()
        yield
    finally:
        _open_locks.pop(file, None)


def _close_in_child() -> None:
    """A forked child shares its parent's locks, and would keep them after the parent's death."""
    for file in _open_locks:
        file.close()
    _open_locks.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_close_in_child)
