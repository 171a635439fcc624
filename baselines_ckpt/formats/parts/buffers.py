"""Move between bytes and arrays without copying, and checksum them."""

from __future__ import annotations

import struct
from typing import Iterable, Sequence

import google_crc32c
import numpy as np

from ...errors import CheckpointError
from ...storage.files import ALIGNMENT, Chunk, aligned_bytes

MAX_DIMENSIONS = 64  # as in NumPy 2
#: What parsing damaged content can raise. ``read`` turns these into a CheckpointError.
PARSE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, struct.error)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = aligned_bytes(array.nbytes).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def padding(size: int) -> int:
    """How many bytes must follow this many, for the next array to be aligned."""
    return -size % ALIGNMENT


def type_code(array: np.ndarray) -> str:
    """An array's dtype without its byte order, such as ``f4``."""
    return array.dtype.str[1:]


def raw(array: np.ndarray) -> np.ndarray:
    """An array's bytes in C order, little-endian."""
    ordered = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
    return ordered.reshape(-1).view(np.uint8)


def array_at(data: memoryview, start: int, size: int, dtype: str, shape: Sequence[int]) -> np.ndarray:
    """The inverse of ``raw``, with every figure checked against the data."""
    if start < 0 or size < 0 or start + size > len(data):
        raise CheckpointError("it is cut short; use another copy")
    if len(shape) > MAX_DIMENSIONS or min(shape, default=0) < 0:
        raise ValueError("an array has no valid shape")
    content = data[start : start + size] if size else bytearray()
    return np.frombuffer(content, "<" + dtype).reshape(shape)


def is_utf8(text: str) -> bool:
    """False for text with a lone surrogate, which is how Python keeps the bytes of a file name that are no text."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def crc32c(chunks: Iterable[Chunk]) -> int:
    crc = 0
    for chunk in chunks:
        if len(chunk):
            # The library takes bytes and arrays, but no memoryview.
            crc = google_crc32c.extend(crc, np.frombuffer(chunk, np.uint8))
    return crc


def verify(matches: bool, what: str = "it") -> None:
    if not matches:
        raise CheckpointError(f"{what} does not match its checksum, so it is damaged or cut short; use another copy")
