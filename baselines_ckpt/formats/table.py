"""The LevelDB-style table of a checkpoint's ``.index``, as TensorFlow's ``core/lib/io/format.h`` lays it out."""

from __future__ import annotations

import struct
from typing import Any, Iterator, Mapping

from . import buffers, wire
from .decompress import check_size

MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_FOOTER = 48
_U32 = struct.Struct("<I")


class NeedsTensorFlow(Exception):
    """A rare kind of checkpoint that is left to TensorFlow's reader. The argument names the kind."""


def masked_crc(*chunks: Any) -> bytes:
    crc = buffers.crc32c(chunks)
    return _U32.pack(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def decode(data: bytes) -> dict[bytes, bytes]:
    if len(data) < _FOOTER or not data.endswith(MAGIC):
        raise ValueError("its index has no footer")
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
    buffers.verify(masked_crc(block) == data[offset + size + 1 : offset + size + 5], "its index")
    if block[size]:
        raise NeedsTensorFlow("a checkpoint with Snappy blocks")
    end = size - _U32.size * (1 + _U32.unpack_from(block, size - _U32.size)[0])  # restart points follow the entries
    key, position, spelled_out = b"", 0, 0
    while position < end:
        shared, unshared, length, position = wire.varints(block, position, 3)
        key = key[:shared] + block[position : position + unshared]
        position += unshared + length
        spelled_out += len(key)
        check_size(spelled_out * len(data) // size, len(data))  # each block may have its share of the limit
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
    return wire.varint(offset) + wire.varint(len(block) - 5)
