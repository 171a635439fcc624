"""safetensors files: a length, a JSON header, and the arrays' bytes.

The ``safetensors`` library copies every array on the way in and out, and cannot checksum a header, so it serves only
as the judge in tests.
"""

from __future__ import annotations

import json
import re
import struct
from typing import Any

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from . import buffers, record

_CODES = {f"{kind}{size}": f"{kind.upper()}{8 * size}" for kind in "iu" for size in (1, 2, 4, 8)}
_CODES.update(b1="BOOL", f2="F16", f4="F32", f8="F64", c8="C64")
_DTYPES = {code: dtype for dtype, code in _CODES.items()}
_LENGTH = struct.Struct("<Q")
_METADATA, _RECORD = "__metadata__", "baselines_ckpt"
# The checksum covers all that follows it. The library writes no spaces, so a checksum that it has carried over into
# an edited file is not taken for one.
_SEAL = b'{"__metadata__": {"baselines_ckpt.crc32c": "%08x",'
_SEAL_END = _LENGTH.size + len(_SEAL % 0)


def claims(head: bytes) -> bool:
    return re.match(rb'(?s).{4}\0{4}\{\s*["}]', head) is not None


def encode(weights: Checkpoint) -> list[Any]:
    chunks: list[Any] = []
    entries, offset = {}, 0
    # Those that fill whole blocks go first, then the widest, so each is aligned. The header keeps the caller's order.
    for name, array in sorted(weights.items(), key=lambda item: _rank(item[1])):
        if array.dtype.str[1:] not in _CODES or name == _METADATA:
            raise CheckpointError(f"safetensors cannot hold {name!r} ({array.dtype}); use joblib")
        chunks.append(buffers.raw(array))
        span = [offset, offset + array.nbytes]
        entries[name] = {"dtype": _CODES[array.dtype.str[1:]], "shape": array.shape, "data_offsets": span}
        offset += array.nbytes
    header = {_METADATA: {_RECORD: record.encode(weights).decode()}, **{name: entries[name] for name in weights}}
    rest = json.dumps(header, separators=(",", ":")).encode()[len('{"__metadata__":{') :]
    chunks.insert(0, rest + b" " * (-(_SEAL_END + len(rest)) % buffers.ALIGNMENT))
    seal = _SEAL % buffers.crc32c(chunks)
    return [_LENGTH.pack(len(seal) + len(chunks[0])), seal, *chunks]


def _rank(array: Any) -> tuple[bool, int]:
    return array.nbytes % buffers.ALIGNMENT > 0, -array.itemsize


def decode(data: memoryview, path: str) -> Checkpoint:
    seal = bytes(data[_LENGTH.size : _SEAL_END])
    if seal.startswith(_SEAL.partition(b"%")[0]):
        buffers.verify(seal == _SEAL % buffers.crc32c([data[_SEAL_END:]]))
    start = _LENGTH.size + _LENGTH.unpack_from(data)[0]
    if start > len(data):
        raise CheckpointError("it is cut short; use another copy")
    entries = json.loads(bytes(data[_LENGTH.size : start]))
    notes = entries.pop(_METADATA, None) or {}
    arrays, covered = {}, 0
    for name, entry in sorted(entries.items(), key=lambda item: item[1]["data_offsets"]):
        if entry["dtype"] not in _DTYPES:
            raise CheckpointError(f"{name!r} is {entry['dtype']!a}, which NumPy lacks; save it as float32")
        begin, end = entry["data_offsets"]
        if begin != covered:
            raise ValueError("its arrays overlap or leave gaps")
        arrays[name] = buffers.array_at(data, start + begin, end - begin, _DTYPES[entry["dtype"]], entry["shape"])
        covered = end
    if start + covered != len(data):
        raise ValueError("its arrays do not fill it")
    weights = Checkpoint({name: arrays[name] for name in entries}, format="safetensors")
    return record.attach(weights, notes[_RECORD].encode() if _RECORD in notes else None)
