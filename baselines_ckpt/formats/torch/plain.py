"""Read the usual torch file without torch, and without copying its tensors.

It is a zip of a pickle, ``data.pkl``, and one uncompressed member for each storage. The pickle rebuilds each tensor
from a storage, an offset, a shape and strides. Whatever else it holds is left to torch, which knows what to say of it.
"""

from __future__ import annotations

from typing import Mapping

import numpy as np

from ...checkpoint import Checkpoint
from ...errors import CheckpointError
from ..parts import archive, limits
from ..pickles import unpickle
from ..pickles.inert import Inert, attributes_of
from . import state_dict

_DTYPES = {
    "DoubleStorage": "<f8",
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}


def read(data: memoryview, stored_size: int) -> Checkpoint | None:
    """None unless the file is a zip of plain values and ordinary tensors."""
    if not archive.is_zip(data):
        return None
    members = archive.views(data, stored_size)
    if "data.pkl" not in members or bytes(members.get("byteorder", b"little")) != b"little":
        return None
    objects, others = state_dict.flattened(unpickle.loads(members["data.pkl"]), Inert)
    arrays, size = {}, 0
    for name, value in objects.items():
        if "_modules" in attributes_of(value):
            raise whole_object_error(f"{value.module}.{value.name}")
        array = _array(value, members)
        if array is None or not name:
            return None
        arrays[name] = array
        size += array.nbytes
        limits.check_size(size, stored_size)  # a stride of 0 repeats its data for nothing
    return Checkpoint(arrays, left_out=others)


def whole_object_error(class_name: str) -> CheckpointError:
    return CheckpointError(
        f"it holds a whole module or another object ({class_name[:120]}), which only running code from the file can "
        "rebuild; where you trust it, open it with torch.load(path, weights_only=False) and save its state_dict()"
    )


def _array(tensor: Inert, members: Mapping[str, memoryview]) -> np.ndarray | None:
    if tensor.name == "_rebuild_parameter" and tensor.args and isinstance(tensor.args[0], Inert):
        tensor = tensor.args[0]
    # A seventh argument marks a view that is conjugated or negated.
    if tensor.name != "_rebuild_tensor_v2" or len(tensor.args or ()) != 6:
        return None
    storage, offset, shape, strides, _, _ = tensor.args or ()
    _, storage_class, key, _, _ = storage.args[0]
    if storage_class.name not in _DTYPES:
        return None
    if not isinstance(key, str) or not all(
        type(number) is int and number >= 0 for number in (offset, *shape, *strides)
    ):
        raise ValueError("a tensor has no valid layout")
    dtype = np.dtype(_DTYPES[storage_class.name])
    if 0 in shape:
        return np.zeros(shape, dtype)
    strides = [stride * dtype.itemsize for stride in strides]
    # NumPy refuses a layout that reaches outside the buffer.
    return np.ndarray(shape, dtype, members["data/" + key], offset * dtype.itemsize, strides)
