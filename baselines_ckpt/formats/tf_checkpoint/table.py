"""The LevelDB-style table of a checkpoint's ``.index``, as TensorFlow's ``core/lib/io/format.h`` lays it out."""

from __future__ import annotations

import struct
from typing import Iterator, Mapping

from ...storage import files
from ...storage.files import Chunk
from ..parts import buffers, limits
from . import wire

MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_FOOTER = 48
_TRAILER = 5  # after each block: a byte that names its compression, and its checksum
_U32 = struct.Struct("<I")


class NeedsTensorFlow(Exception):
    """A rare kind of checkpoint that is left to TensorFlow's reader. The argument names the kind."""


def is_table(path: str) -> bool:
    return files.tail(path, len(MAGIC)) == MAGIC


def masked_crc(data: Chunk) -> bytes:
    """A CRC-32C, rotated and offset as LevelDB stores it."""
    crc = buffers.crc32c([data])
    rotated = crc >> 15 | crc << 17
    return _U32.pack((rotated + 0xA282EAD8) & 0xFFFFFFFF)


def decode(data: bytes) -> dict[bytes, bytes]:
    if len(data) < _FOOTER or not data.endswith(MAGIC):
        raise ValueError("its index has no footer")
    # The footer points to a block of filters, which is unused, and to the block that points to all others.
    _, _, offset, size, _ = wire.varints(data, len(data) - _FOOTER, 4)
    entries: dict[bytes, bytes] = {}
    end = 0
    for _, handle in _entries(data, offset, size):
        start, length, _ = wire.varints(handle, 0, 2)
        if start < end:
            raise ValueError("the blocks of its index overlap")
        entries.update(_entries(data, start, length))
        end = start + length + 1
    return entries


def _entries(data: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    block = data[offset : offset + size + 1]  # the last byte names its compression
    buffers.verify(masked_crc(block) == data[offset + size + 1 : offset + size + _TRAILER], "its index")
    if block[size]:
        raise NeedsTensorFlow("a checkpoint with Snappy blocks")
    # The entries are followed by a list of restart points, and then by its length.
    (restart_count,) = _U32.unpack_from(block, size - _U32.size)
    end = size - _U32.size * (restart_count + 1)
    key, position, spelled_out = b"", 0, 0
    while position < end:
        # A key is stored as the length of what it shares with the one before, and the rest.
        shared, unshared, length, position = wire.varints(block, position, 3)
        key = key[:shared] + block[position : position + unshared]
        position += unshared + length
        spelled_out += len(key)
        limits.check_size(spelled_out * len(data) // size, len(data))  # each block may have its share of the limit
        yield key, block[position - length : position]


def encode(entries: Mapping[bytes, bytes]) -> bytes:
    """One block of entries, an empty block of filters, the block that points to the first, and the footer."""
    values, filters = _block(entries), _block({})
    pointers = _block({max(entries): _handle(0, values)})
    footer = _handle(len(values), filters) + _handle(len(values) + len(filters), pointers)
    return values + filters + pointers + footer.ljust(_FOOTER - len(MAGIC), b"\0") + MAGIC


def _block(entries: Mapping[bytes, bytes]) -> bytes:
    block, restarts = bytearray(), []
    for key, value in sorted(entries.items()):
        restarts.append(len(block))
        block += b"\0" + wire.varint(len(key)) + wire.varint(len(value)) + key + value
    restarts = restarts or [0]
    block += struct.pack(f"<{len(restarts) + 1}IB", *restarts, len(restarts), 0)
    return bytes(block) + masked_crc(block)


def _handle(offset: int, block: bytes) -> bytes:
    return wire.varint(offset) + wire.varint(len(block) - _TRAILER)
