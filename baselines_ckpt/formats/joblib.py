"""The joblib files that we write: plain pickles that every joblib since 0.11 opens on every NumPy.

``joblib.dump`` cannot write them. Its padding fails on old joblib, and its scalars name modules that old NumPy lacks.
Ours name only ``numpy.ndarray`` and ``bytearray``. The record and the padding are pushed and popped at once, and the
checksum follows the pickle's end, so other readers see none of them.
"""

from __future__ import annotations

import importlib
import os
import pickle
import struct
from typing import Any, Callable, Iterator

from ..checkpoint import Checkpoint
from . import buffers, record

_LABEL = b"baselines_ckpt"
_START = pickle.PROTO + b"\x04" + pickle.SHORT_BINBYTES + bytes([len(_LABEL)]) + _LABEL + pickle.POP + pickle.BINBYTES8
_LENGTH = struct.Struct("<Q")
_SEAL = struct.Struct(f"<{len(_LABEL)}sI")

_load = importlib.import_module
# joblib compresses when a name ends like this.
_COMPRESSORS: dict[str, Callable[[], Any]] = {
    ".z": lambda: _load("zlib").compressobj(3),
    ".gz": lambda: _load("zlib").compressobj(3, wbits=31),
    ".bz2": lambda: _load("bz2").BZ2Compressor(3),
    ".xz": lambda: _load("lzma").LZMACompressor(preset=3),
    ".lzma": lambda: _load("lzma").LZMACompressor(_load("lzma").FORMAT_ALONE, preset=3),
}


def encode(weights: Checkpoint) -> list[Any]:
    """A dict keyed as ``load_variables`` expects, or a list if the weights have no names."""
    named, header = weights.named, record.encode(weights)
    opening = pickle.EMPTY_DICT if named else pickle.EMPTY_LIST
    chunks: list[Any] = [_START + _LENGTH.pack(len(header)) + header + pickle.POP + opening + pickle.MARK]
    offset = len(chunks[0])
    for name, array in weights.items():
        data = buffers.raw(array)
        call = (
            (_pickled(name + ":0") if named else b"")
            + b"cnumpy\nndarray\n("
            + _pickled(array.shape)
            + _pickled(array.dtype.newbyteorder("<").str)
            + b"cbuiltins\nbytearray\n"
            + pickle.BINBYTES8
            + _LENGTH.pack(len(data))
        )
        gap = -(offset + 3 + len(call)) % buffers.ALIGNMENT
        before = pickle.SHORT_BINBYTES + bytes([gap]) + bytes(gap) + pickle.POP + call
        after = pickle.TUPLE1 + pickle.REDUCE + pickle.TUPLE + pickle.REDUCE
        chunks += [before, data, after]
        offset += len(before) + len(data) + len(after)
    chunks.append((pickle.SETITEMS if named else pickle.APPENDS) + pickle.STOP)
    return [*chunks, _SEAL.pack(_LABEL, buffers.crc32c(chunks))]


def compressed_as_named(chunks: list[Any], path: str) -> Iterator[Any]:
    suffix = os.path.splitext(path)[1]
    if suffix in _COMPRESSORS:
        compressor = _COMPRESSORS[suffix]()
        yield from map(compressor.compress, chunks)
        yield compressor.flush()
    else:
        yield from chunks


def checked_record(data: memoryview) -> memoryview | None:
    """The record of a pickle that we wrote, once its checksum has been verified. None for any other pickle."""
    seal = bytes(data[-_SEAL.size :])
    if data[: len(_START)] != _START and not seal.startswith(_LABEL):
        return None
    buffers.verify(seal == _SEAL.pack(_LABEL, buffers.crc32c([data[: -_SEAL.size]])))
    return data[len(_START) + _LENGTH.size :][: _LENGTH.unpack_from(data, len(_START))[0]]


def _pickled(value: Any) -> bytes:
    return pickle.dumps(value, 3)[2:-1]  # without the opcodes that start and stop a pickle
