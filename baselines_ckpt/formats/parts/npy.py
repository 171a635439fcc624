"""Arrays as NumPy describes them, in a ``.npy`` file or in a pickle. A description is checked before it is used."""

from __future__ import annotations

import io
import re
from typing import Sequence

import numpy as np

from ...errors import CheckpointError
from . import buffers

_NUMERIC = re.compile(r"[<>|=]?(b1|[iufc]\d\d?)|bool|(u?int|float|complex)\d{1,3}")
_MAX_HEADER = 1 << 12


def numeric_dtype(value: object) -> np.dtype | None:
    """The numeric dtype that this is or spells, if any."""
    if isinstance(value, str) and _NUMERIC.fullmatch(value):
        return np.dtype(value)
    return value if isinstance(value, np.dtype) else None


def element_count(shape: object) -> int:
    if not isinstance(shape, (tuple, list)) or len(shape) > buffers.MAX_DIMENSIONS:
        raise ValueError("an array has no valid shape")
    count = 1
    for length in shape:
        if not isinstance(length, (int, np.integer)) or not 0 <= length < 1 << 62:
            raise ValueError("an array has no valid shape")
        count *= int(length)
    return count


def view(data: bytes | memoryview | None, dtype: np.dtype, shape: Sequence[int], fortran: bool) -> np.ndarray:
    """These bytes as an array in native byte order."""
    if data is None or len(data) != element_count(shape) * dtype.itemsize:
        raise ValueError("an array's data does not fit its shape")
    # A short string is a read-only copy of the file's bytes. Copy it again, for an array that can be written to.
    buffer = bytearray(data) if len(data) < 1024 else data
    array: np.ndarray = np.ndarray(shape, dtype, buffer, order="F" if fortran else "C")
    return array if dtype.isnative else array.astype(dtype.newbyteorder("="))


def decode(content: bytes | memoryview) -> np.ndarray | None:
    """The array in a ``.npy`` file, or None if it is not numeric.

    ``numpy.load`` would allocate whatever the header asks for.
    """
    header = io.BytesIO(content[:_MAX_HEADER])
    try:
        np.lib.format.read_magic(header)
        shape, fortran, described = np.lib.format.read_array_header_1_0(header)
        dtype = numeric_dtype(described.str)
        return None if dtype is None else view(memoryview(content)[header.tell() :], dtype, shape, fortran)
    except Exception as error:  # NumPy parses the header as Python source, which can fail in many ways
        raise CheckpointError(f"one of its arrays is damaged ({str(error)[:80]!a}); use another copy") from error
