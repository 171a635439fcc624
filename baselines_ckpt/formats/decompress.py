"""Undo joblib's compressors, within a limit on what a file may grow to."""

from __future__ import annotations

import importlib
import re
from typing import Any, Callable

from ..errors import CheckpointError

# Trained weights shrink by a tenth, and by two thirds beside fresh optimizer slots.
ALWAYS_ALLOWED = 256 << 20
MAX_GROWTH = 20

_load = importlib.import_module  # Python can be built without bz2 and lzma, and most saves need neither.

# A stream's signature, and its decompressor. Group 1 is a header that is no part of the stream.
_COMPRESSORS: list[tuple[bytes, Callable[[], Any]]] = [
    (rb"()\x78[\x01\x5e\x9c\xda]", lambda: _load("zlib").decompressobj()),
    (rb"(ZF0x[0-9a-fL]{1,17} {0,17})\x78", lambda: _load("zlib").decompressobj()),  # joblib before 0.10
    (rb"()\x1f\x8b", lambda: _load("zlib").decompressobj(wbits=31)),
    (rb"()BZh[1-9]", lambda: _load("bz2").BZ2Decompressor()),
    (rb"()(?:\xfd7zXZ|\x5d\x00\x00)", lambda: _load("lzma").LZMADecompressor(memlimit=ALWAYS_ALLOWED)),
    (rb"()\x04\x22\x4d\x18", lambda: _load("lz4.frame").LZ4FrameDecompressor()),
]
_SIGNATURE = re.compile(b"|".join(signature for signature, _ in _COMPRESSORS))


def size_limit(stored: int) -> int:
    """The most that a file of this many bytes may unpack to."""
    return max(ALWAYS_ALLOWED, MAX_GROWTH * stored)


def check_size(unpacked: int, stored: int) -> None:
    if unpacked > size_limit(stored):
        raise CheckpointError(
            f"it unpacks to more than {size_limit(stored) >> 20} MiB, the limit for a file of its size; "
            "if you trust it, store it uncompressed"
        )


def is_compressed(head: bytes | memoryview) -> bool:
    return _SIGNATURE.match(head) is not None


def decompressed(data: memoryview, stored_size: int) -> memoryview:
    """The content of a compressed stream. Any other data comes back as it is."""
    found = _SIGNATURE.match(data)
    if not found or not found.lastindex:
        return data
    decompressor = _COMPRESSORS[found.lastindex - 1][1]()
    try:
        content = decompressor.decompress(data[found.end(found.lastindex) :], size_limit(stored_size) + 1)
    except Exception as error:  # each library has its own, from OSError to RuntimeError
        raise CheckpointError(f"its compressed data is damaged ({error}); use another copy") from error
    check_size(len(content), stored_size)
    if not decompressor.eof:
        raise CheckpointError("its compressed data is cut short; use another copy")
    return memoryview(content)
