"""Replace a file so that a kill, a full disk or a second writer leaves the old content or the new, never a mix.

A writer holds ``.NAME.lock`` and fills ``.NAME.partial``. The names are fixed, so the next writer of a path clears
what a dead one left without listing the folder. Readers take no lock, and so work on read-only media.

At a URL, content is staged in a local file and committed by its upload. The steps and their order are the same.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import shutil
import sys
from typing import BinaryIO, Iterable, Iterator, Mapping

import numpy as np

from .. import signals
from ..errors import CheckpointError, Unreachable
from . import files, locks, remote, scratch, windows
from .files import Chunk
from .urls import is_url

LEFTOVER = scratch.LEFTOVER
_BLOCK_BYTES = 1 << 20


def write(path: str, chunks: Iterable[Chunk], overwrite: bool = True) -> None:
    """Make these buffers the content of ``path``, durably."""
    path = os.path.realpath(path) if os.path.islink(path) else path
    with locked(path):
        check_replaceable(path, overwrite)
        with staged(path, chunks):
            commit(path)


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Make the path's folder and be the path's only writer. An OSError inside becomes a CheckpointError.

    Signal handlers run once the lock is given up, so that they too can save.
    """
    with signals.postponed():
        try:
            if not is_url(path):
                _make_folder(os.path.dirname(path))
            with remote.locked(path) if is_url(path) else locks.held(path):
                yield
        except OSError as error:
            reason = error.strerror or error
            if is_url(path):
                raise Unreachable(f"cannot write {path}: {reason}; check the temporary folder's disk") from error
            raise CheckpointError(f"cannot write {path}: {reason}; check its folder and disk") from error


@contextlib.contextmanager
def staged(path: str, chunks: Iterable[Chunk]) -> Iterator[str]:
    """Put content on the disk beside ``path``, ready for ``commit``."""
    if is_url(path):
        with remote.staged(path) as local:
            with open(local, "wb") as file:
                _fill(file, chunks)
            yield local
        return
    unstage(path)  # not truncated, because a dead writer may have linked it into a save
    shared, personal = scratch.names(path, "partial")
    partial = personal if os.path.lexists(shared) else shared
    try:
        with open(partial, "xb") as file:
            _fill(file, chunks)
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):  # there is no earlier file, or the file system has no modes
            shutil.copymode(path, partial)
        yield partial
    finally:
        unstage(path)


def unstage(path: str) -> None:
    if is_url(path):
        return
    for partial in scratch.names(path, "partial"):
        if os.path.lexists(partial):
            with contextlib.suppress(PermissionError):  # another user's, in a folder such as /tmp
                discard(partial)


def _fill(file: BinaryIO, chunks: Iterable[Chunk]) -> None:
    for chunk in chunks:
        file.write(chunk.data if isinstance(chunk, np.ndarray) else chunk)
    file.flush()


def commit(path: str, staged_as: str | None = None) -> None:
    """Put in place what was staged for ``path``, or for ``staged_as``."""
    if is_url(path):
        remote.commit(path, staged_as or path)
        return
    shared, personal = scratch.names(staged_as or path, "partial")
    partial = personal if os.path.lexists(personal) else shared
    windows.patiently(lambda: os.replace(partial, path))
    sync_folder(os.path.dirname(path))


def duplicate(source: str, path: str) -> None:
    """Give a file a second name, which must be free: a hard link where there are any, and otherwise a copy."""
    if is_url(path):
        remote.copy(source, path)
        return
    try:
        os.link(os.path.realpath(source), path)
    except FileExistsError:
        raise
    except OSError:  # FAT and many network mounts have no hard links
        with open(source, "rb") as original, staged(path, iter(lambda: original.read(_BLOCK_BYTES), b"")) as partial:
            with contextlib.suppress(OSError):
                shutil.copystat(source, partial)
            if os.path.lexists(path):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path) from None
            commit(path)
    else:
        sync_folder(os.path.dirname(path))


def rename(new_names: Mapping[str, str], marker: str) -> None:
    """Give files or folders new names, which must be free. Files that end in ``marker`` make others count as a save.

    A URL has no rename, so nothing is deleted there until all is copied, and markers come last and go first.
    """
    copies = {}
    for path, new_path in new_names.items():
        if not is_url(path):
            windows.patiently(functools.partial(os.rename, path, new_path))
        elif files.is_file(path):
            copies[path] = new_path
        else:
            for folder, _, names in files.walk(path):
                for name in names:
                    file = files.join(folder, name)
                    copies[file] = new_path + file[len(path) :]
    for file in sorted(copies, key=lambda file: file.endswith(marker)):
        remote.copy(file, copies[file])
    for file in sorted(copies, key=lambda file: not file.endswith(marker)):
        remote.discard(file)


def check_replaceable(path: str, overwrite: bool = True) -> None:
    """A rename would replace what a plain write leaves alone, such as a device or a file made read-only."""
    if not overwrite and files.exists(path):
        raise CheckpointError(f"{path} exists; add --force (force=True) to replace it")
    if is_url(path):
        return
    try:
        os.lstat(path)
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise CheckpointError(f"cannot write {path}: {error.strerror}; choose a shorter name") from error
    if os.path.exists(path) and not (os.path.isfile(path) and os.access(path, os.W_OK)):
        raise CheckpointError(f"cannot write {path}: it is read-only or not a regular file; choose another path")


def check_access(path: str) -> None:
    """Fail now if nothing can be written beside ``path``. On a disk, taking the lock shows that."""
    with locked(path):
        if is_url(path):
            probe, _ = scratch.names(path, "lock")
            with staged(probe, []):
                commit(probe)
            with contextlib.suppress(Unreachable):  # some credentials may add but not delete
                discard(probe)


def discard(path: str) -> None:
    if is_url(path):
        remote.discard(path)
        return
    with contextlib.suppress(FileNotFoundError):
        windows.patiently(lambda: os.unlink(path))


def sync_folder(folder: str) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder or ".", os.O_RDONLY)
        try:
            with locks.where_supported():
                os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _make_folder(folder: str) -> None:
    if folder and not os.path.lexists(folder):
        _make_folder(os.path.dirname(folder))
        os.makedirs(folder, exist_ok=True)
        sync_folder(os.path.dirname(folder))
