"""Give NumPy's arrays back what they have lost: above all, that an array of one element is a number.

`buffer[t] = batch_of_one` involves no name that a stand-in could answer, and a subclass would leak into the program's
pickles. So this changes the class itself, which only `exec` may do, as the process is then the old program's own.
Only what NumPy would refuse acts differently.
"""

from __future__ import annotations

import ctypes
import inspect
import sys
from typing import Any, Callable

import numpy as np

_IMMUTABLE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
_WORDS_BEFORE_FLAGS = 19  # in a PyTypeObject, after the header that every object has


def _set_item(array: np.ndarray, *arguments: Any) -> None:
    *index, value = arguments
    position = index[0] if len(index) == 1 else tuple(index)
    if isinstance(position, tuple):
        array[position] = value
    else:
        array.flat[position] = value


_METHODS: dict[str, Callable[..., object]] = {
    "itemset": _set_item,
    "newbyteorder": lambda array, new_order="S": array.view(array.dtype.newbyteorder(new_order)),
    "ptp": lambda array, *args, **kwargs: np.ptp(np.asarray(array), *args, **kwargs),
    "tostring": np.ndarray.tobytes,
}


def one_element_is_a_number() -> bool:
    return np.lib.NumpyVersion(np.__version__) < "2.4.0" or inspect.isfunction(np.ndarray.__float__)


def restore() -> None:
    """Does nothing on a Python whose classes are laid out otherwise. NumPy's refusals then come with a hint."""
    methods = {name: method for name, method in _METHODS.items() if not hasattr(np.ones(1), name)}
    if not one_element_is_a_number():
        for name in "__complex__", "__float__", "__int__":
            methods[name] = _taking_one_element(getattr(np.ndarray, name))
    if np.lib.NumpyVersion(np.__version__) >= "2.2.0":  # as in `if numpy_number == []`
        methods["__bool__"] = _false_if_empty(np.ndarray.__bool__)
    if not methods or sys.implementation.name != "cpython":
        return

    offset = object.__basicsize__ + _WORDS_BEFORE_FLAGS * ctypes.sizeof(ctypes.c_void_p)
    flags = ctypes.c_ulong.from_address(id(np.ndarray) + offset)
    if flags.value != np.ndarray.__flags__ or not flags.value & _IMMUTABLE:
        return
    flags.value &= ~_IMMUTABLE
    try:
        for name, method in methods.items():
            setattr(np.ndarray, name, method)
    finally:
        flags.value |= _IMMUTABLE


def _false_if_empty(stock: Callable[[np.ndarray], bool]) -> Callable[[np.ndarray], bool]:
    return lambda array: array.size != 0 and stock(array)


def _taking_one_element(convert: Callable[[np.ndarray], object]) -> Callable[[np.ndarray], object]:
    def method(array: np.ndarray) -> object:
        return convert(np.asarray(array).reshape(()) if array.ndim and array.size == 1 else array)

    return method
