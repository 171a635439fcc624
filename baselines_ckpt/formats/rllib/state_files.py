"""The content of one of RLlib's state files, which is a pickle or msgpack."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..parts import lfs, npy
from ..pickles import unpickle
from . import layout


def load(file: str) -> Any:
    data = lfs.read(file)
    if not file.endswith(layout.MSGPACK_SUFFIXES):
        return unpickle.loads(data)
    import msgpack

    return msgpack.unpackb(data, object_hook=_msgpack_array, strict_map_key=False)


def _msgpack_array(fields: dict[object, Any]) -> object:
    """Undo msgpack-numpy for numbers. Its own decoder would hand an array of objects to pickle."""
    if b"nd" not in fields or npy.numeric_dtype(fields[b"type"]) is None:
        return fields
    values = np.frombuffer(bytearray(fields[b"data"]), fields[b"type"])
    return values.reshape(fields.get(b"shape", ()))
