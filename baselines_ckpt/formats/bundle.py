"""The tensors of a TensorFlow checkpoint, as ``tensor_bundle.proto`` describes them. No files are opened here."""

from __future__ import annotations

import functools
from typing import Any, Callable, NamedTuple

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from . import buffers, record, table, wire

# Field numbers of BundleHeaderProto, to which we add one that TensorFlow skips, and of BundleEntryProto.
_NUM_SHARDS, _ENDIANNESS, _VERSION, _RECORD = 1, 2, 3, 1000
_DTYPE, _SHAPE, _SHARD, _OFFSET, _SIZE, _CRC = range(1, 7)
_DIM, _DIM_SIZE, _PRODUCER = 2, 1, 1

_DTYPES = {1: "f4", 2: "f8", 3: "i4", 4: "u1", 5: "i2", 6: "i1", 8: "c8", 9: "i8", 10: "b1"}
_DTYPES.update({17: "u2", 18: "c16", 19: "f2", 22: "u4", 23: "u8"})
_CODES = {dtype: code for code, dtype in _DTYPES.items()}
_NOT_NUMERIC = (7, 20, 21)  # string, resource and variant


class _Entry(NamedTuple):
    shard: int
    offset: int
    size: int
    name: str
    dtype: int
    shape: list[int]
    crc: bytes


def shard_suffix(shard: int, count: int) -> str:
    return f".data-{shard:05d}-of-{count:05d}"


def shard_count(index: bytes) -> int:
    return int(_last(wire.fields(table.decode(index)[b""]), _NUM_SHARDS))


def decode(index: bytes, member: Callable[[str], memoryview]) -> Checkpoint:
    """The tensors in the order of their bytes. ``member`` gives the content of the file with a suffix."""
    messages = table.decode(index)
    header = wire.fields(messages.pop(b""))
    if _last(header, _ENDIANNESS):
        raise CheckpointError("a big-endian machine wrote it; convert it there")
    if any(key.startswith(b"\0") for key in messages):
        raise table.NeedsTensorFlow("a checkpoint with partitioned variables")
    shard = functools.lru_cache(maxsize=None)(member)
    arrays, left_out, end = {}, [], (0, 0)
    for entry in sorted(_entry(key, message) for key, message in messages.items()):
        if entry.dtype in _NOT_NUMERIC:
            left_out.append(entry.name)
            continue
        if entry.dtype not in _DTYPES:
            raise CheckpointError(f"{entry.name!r} has a dtype that NumPy lacks, such as bfloat16; save it as float32")
        if (entry.shard, entry.offset) < end:
            raise ValueError("its tensors overlap")
        end = entry.shard, entry.offset + entry.size
        data = shard(shard_suffix(entry.shard, _last(header, _NUM_SHARDS)))
        arrays[entry.name] = buffers.array_at(data, entry.offset, entry.size, _DTYPES[entry.dtype], entry.shape)
        buffers.verify(table.masked_crc(data[entry.offset : end[1]]) == entry.crc, repr(entry.name))
    return record.attach(Checkpoint(arrays, format="ckpt", left_out=left_out), _last(header, _RECORD, None))


def _entry(key: bytes, message: bytes) -> _Entry:
    found = wire.fields(message)
    shape = [_last(wire.fields(dim), _DIM_SIZE) for dim in wire.fields(_last(found, _SHAPE, b""))[_DIM]]
    shard, offset, size, dtype = (_last(found, number) for number in (_SHARD, _OFFSET, _SIZE, _DTYPE))
    return _Entry(shard, offset, size, key.decode(), dtype, shape, _last(found, _CRC, bytes(4)))


def _last(found: dict[int, list[Any]], number: int, default: Any = 0) -> Any:
    return found[number][-1] if found[number] else default


def encode(weights: Checkpoint) -> tuple[list[Any], Callable[[int], bytes]]:
    """The content of the one shard, and its index as a function of the number of shards to declare."""
    chunks, messages, offset = [], {}, 0
    for name, array in weights.items():
        if array.dtype.str[1:] not in _CODES or "\0" in name:
            raise CheckpointError(f"a TensorFlow checkpoint cannot hold {name!r} ({array.dtype}); use joblib")
        data = buffers.raw(array)
        shape = b"".join(wire.field(_DIM, wire.field(_DIM_SIZE, length)) for length in array.shape)
        values = {_DTYPE: _CODES[array.dtype.str[1:]], _SHAPE: shape, _OFFSET: offset, _SIZE: len(data)}
        messages[name.encode()] = _message(values) + wire.fixed32(_CRC, table.masked_crc(data))
        padding = bytes(-len(data) % buffers.ALIGNMENT)
        chunks += [data, padding]
        offset += len(data) + len(padding)
    header = _message({_VERSION: wire.field(_PRODUCER, 1), _RECORD: record.encode(weights)})
    return chunks, lambda count: table.encode({b"": wire.field(_NUM_SHARDS, count) + header, **messages})


def _message(values: dict[int, Any]) -> bytes:
    return b"".join(wire.field(number, value) for number, value in values.items())
