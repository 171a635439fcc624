"""Read and list files. Failures are OSErrors, which the caller words for the user, or at a URL ``Unreachable``."""

from __future__ import annotations

import contextlib
import errno
import io
import mmap
import os
import posixpath
import sys
from typing import BinaryIO, Callable, ContextManager, Iterator, Union

import numpy as np

from ..checkpoint import PathLike
from ..errors import CheckpointError
from . import ray_paths, remote, urls, windows
from .urls import is_url

#: A piece of a file's content. An array is one of bytes.
Chunk = Union[bytes, bytearray, memoryview, np.ndarray]
ALIGNMENT = 64  # TensorFlow copies a fed array that starts anywhere else


def expanded(path: PathLike) -> str:
    """A path as someone typed it, as a string without ``~``, or a URL without its secrets."""
    try:
        typed = os.fsdecode(ray_paths.location(path) or path)
    except TypeError as error:
        raise CheckpointError(f"{path!r} is not a path; pass a string or a Path") from error
    typed = urls.accept(typed)
    if not typed or "\0" in typed:
        raise CheckpointError(f"{typed!r} is not a path; name a file or a folder")
    return os.path.expanduser(typed)


def join(folder: str, *names: str) -> str:
    """As ``os.path.join``, which on Windows would put backslashes into a URL."""
    return posixpath.join(folder, *names) if is_url(folder) else os.path.join(folder, *names)


def aligned_bytes(size: int) -> np.ndarray:
    space = np.empty(size + ALIGNMENT, np.uint8)
    start = -space.ctypes.data % ALIGNMENT
    return space[start : start + size]


def _open(path: str) -> io.BufferedReader:
    return windows.patiently(lambda: open(path, "rb"))


def read(path: str) -> memoryview:
    """A file's content, aligned and writable. Not mapped: stock Baselines overwrites saves in place."""
    if is_url(path):
        downloaded = remote.read(path)
        content = aligned_bytes(len(downloaded)).data
        content[:] = downloaded
        return content
    with _open(path) as file:
        content = aligned_bytes(os.fstat(file.fileno()).st_size).data
        return content[: file.readinto(content)]


def mapped(path: str, least_size: int) -> memoryview | None:
    """For a brief look at a large local file, at no cost in memory. None for any other, or if it cannot be mapped."""
    if not is_url(path) and os.path.getsize(path) >= least_size:
        with _open(path) as file, contextlib.suppress(OSError, ValueError):
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return None


def opened(path: str) -> ContextManager[BinaryIO]:
    """For a file that is too large to hold in memory."""
    return remote.downloaded(path) if is_url(path) else _open(path)


def read_or_empty(path: str) -> bytes:
    try:
        if is_url(path):
            return remote.read(path)
        with _open(path) as file:
            return file.read()
    except FileNotFoundError:
        return b""


@contextlib.contextmanager
def watched(path: str) -> Iterator[tuple[bytes, Callable[[], bool]]]:
    """A file's content, and a function that tells whether a writer has replaced the file since."""
    if is_url(path) or sys.platform == "win32":  # where an open file would hold the writer up
        content = bytes(read(path))
        yield content, lambda: read_or_empty(path) != content
        return
    with _open(path) as file:
        yield file.read(), lambda: not still_at(path, file)


def still_at(path: str, file: BinaryIO) -> bool:
    """Whether ``path`` still names this open file."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    except FileNotFoundError:
        return False


def head(path: str, size: int = 512) -> bytes:
    if is_url(path):
        return remote.read_part(path, size)
    with _open(path) as file:
        return file.read(size)


def tail(path: str, size: int) -> bytes:
    if is_url(path):
        return remote.read_part(path, size, from_end=True)
    with _open(path) as file:
        file.seek(max(os.fstat(file.fileno()).st_size - size, 0))
        return file.read()


def exists(path: str) -> bool:
    """Whether the name is taken, be it by a broken link."""
    return remote.status(path) is not None if is_url(path) else os.path.lexists(path)


def is_file(path: str) -> bool:
    if not is_url(path):
        return os.path.isfile(path)
    status = remote.status(path)
    return status is not None and not status.is_folder


def is_folder(path: str) -> bool:
    if not is_url(path):
        return os.path.isdir(path)
    status = remote.status(path)
    return status is not None and status.is_folder


def nearest_folder(path: str) -> str:
    """The path itself if it is a folder, or else the closest above it that exists."""
    top = urls.root(path) if is_url(path) else ""
    while len(path) > len(top) and not is_folder(path):
        path = os.path.dirname(path)
    return path


def absolute(path: str) -> str:
    return path.rstrip("/") if is_url(path) else os.path.abspath(path)


def anchored(path: str) -> str:
    """A path that means the same after a change of folder. Unlike ``absolute``, it keeps a trailing slash."""
    return path if is_url(path) or os.path.isabs(path) else os.path.join(os.getcwd(), path)


def resolved(path: str) -> str:
    """The one name that all the ways to write this path share."""
    return absolute(path) if is_url(path) else os.path.realpath(path)


def modified(path: str) -> int:
    """When the file was last written, in nanoseconds."""
    return time_and_size(path)[0]


def time_and_size(path: str) -> tuple[int, int]:
    if not is_url(path):
        local = os.stat(path)
        return local.st_mtime_ns, local.st_size
    status = remote.status(path)
    if status is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return status.modified, status.size


def names_in(folder: str) -> list[str]:
    return sorted(remote.listing(folder) if is_url(folder) else os.listdir(folder or "."))


def walk(top: str, on_error: Callable[[OSError], None] | None = None) -> Iterator[tuple[str, list[str], list[str]]]:
    """As ``os.walk``: each folder with the names of its folders, which the caller may prune, and of its files."""
    if not is_url(top):
        yield from os.walk(top, onerror=on_error)
        return
    try:
        listing = remote.listing(top)
    except FileNotFoundError:
        return
    below = sorted(name for name in listing if listing[name])
    yield top, below, sorted(name for name in listing if not listing[name])
    for name in below:
        yield from walk(join(top, name))


def starting_with(prefix: str) -> list[str]:
    """The paths in a folder that start like this. There are none if a local folder cannot be listed."""
    folder, start = os.path.split(prefix)
    try:
        names = names_in(folder)
    except OSError:
        return []
    return [prefix + name[len(start) :] for name in names if name.startswith(start)]
