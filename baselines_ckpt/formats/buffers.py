"""Move between files, bytes and arrays without copying."""

from __future__ import annotations

import os
import struct
from typing import Any, Iterable, Sequence

import google_crc32c
import numpy as np

from ..errors import CheckpointError

ALIGNMENT = 64  # TensorFlow copies a fed array that starts anywhere else
#: What parsing damaged content can raise. ``read`` turns these into a CheckpointError.
PARSE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, struct.error)


def read_file(path: str) -> memoryview:
    """A file's content, aligned and writable. Not mapped: stock Baselines overwrites saves in place."""
    with open(path, "rb") as file:
        content = _aligned_bytes(os.fstat(file.fileno()).st_size).data
        return content[: file.readinto(content)]


def aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = _aligned_bytes(array.nbytes).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _aligned_bytes(size: int) -> np.ndarray:
    space = np.empty(size + ALIGNMENT, np.uint8)
    return space[-space.ctypes.data % ALIGNMENT :][:size]


def raw(array: np.ndarray) -> np.ndarray:
    """An array's bytes in C order, little-endian."""
    return np.asarray(array, array.dtype.newbyteorder("<"), order="C").reshape(-1).view(np.uint8)


def array_at(data: memoryview, start: int, size: int, dtype: str, shape: Sequence[int]) -> np.ndarray:
    """The inverse of ``raw``, with every figure checked against the data."""
    if start < 0 or size < 0 or start + size > len(data):
        raise CheckpointError("it is cut short; use another copy")
    if len(shape) > 32 or min(shape, default=0) < 0:
        raise ValueError("an array has no valid shape")
    return np.frombuffer(data[start : start + size] or bytearray(), "<" + dtype).reshape(shape)


def crc32c(chunks: Iterable[Any]) -> int:
    crc = 0
    for chunk in chunks:
        # The library takes bytes and arrays, but no memoryview.
        crc = google_crc32c.extend(crc, np.frombuffer(chunk, np.uint8)) if len(chunk) else crc
    return crc


def verify(matches: bool, what: str = "it") -> None:
    if not matches:
        raise CheckpointError(f"{what} does not match its checksum, so it is damaged or cut short; use another copy")
