"""Read and list files. Failures are OSErrors, which the caller words for the user."""

from __future__ import annotations

import contextlib
import os
from typing import BinaryIO, Callable, Iterator, Union

import numpy as np

from ..checkpoint import PathLike
from ..errors import CheckpointError

#: A piece of a file's content. An array is one of bytes.
Chunk = Union[bytes, bytearray, memoryview, np.ndarray]
ALIGNMENT = 64  # TensorFlow copies a fed array that starts anywhere else


def expanded(path: PathLike) -> str:
    """A path as someone typed it, as a string without ``~``."""
    try:
        typed = os.fsdecode(path)
    except TypeError as error:
        raise CheckpointError(f"{path!r} is not a path; pass a string or a Path") from error
    if not typed or "\0" in typed:
        raise CheckpointError(f"{typed!r} is not a path; name a file or a folder")
    return os.path.expanduser(typed)


def aligned_bytes(size: int) -> np.ndarray:
    space = np.empty(size + ALIGNMENT, np.uint8)
    start = -space.ctypes.data % ALIGNMENT
    return space[start : start + size]


def read(path: str) -> memoryview:
    """A file's content, aligned and writable. Not mapped: stock Baselines overwrites saves in place."""
    with open(path, "rb") as file:
        content = aligned_bytes(os.fstat(file.fileno()).st_size).data
        return content[: file.readinto(content)]


def read_or_empty(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


@contextlib.contextmanager
def watched(path: str) -> Iterator[tuple[bytes, Callable[[], bool]]]:
    """A file's content, and a function that tells whether a writer has replaced the file since."""
    with open(path, "rb") as file:
        yield file.read(), lambda: not still_at(path, file)


def still_at(path: str, file: BinaryIO) -> bool:
    """Whether ``path`` still names this open file."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    except FileNotFoundError:
        return False


def head(path: str, size: int = 512) -> bytes:
    with open(path, "rb") as file:
        return file.read(size)


def tail(path: str, size: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - size, 0))
        return file.read()


def exists(path: str) -> bool:
    """Whether the name is taken, be it by a broken link."""
    return os.path.lexists(path)


def is_file(path: str) -> bool:
    return os.path.isfile(path)


def is_folder(path: str) -> bool:
    return os.path.isdir(path)


def absolute(path: str) -> str:
    return os.path.abspath(path)


def modified(path: str) -> int:
    """When the file was last written, in nanoseconds."""
    return os.stat(path).st_mtime_ns


def names_in(folder: str) -> list[str]:
    return sorted(os.listdir(folder or "."))


def starting_with(prefix: str) -> list[str]:
    """The paths in a folder that start like this. There are none if the folder cannot be listed."""
    folder, start = os.path.split(prefix)
    try:
        names = names_in(folder)
    except OSError:
        return []
    return [prefix + name[len(start) :] for name in names if name.startswith(start)]
