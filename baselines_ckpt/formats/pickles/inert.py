"""What the unpickler returns in place of objects, byte strings and keys that it will not rebuild as they were."""

from __future__ import annotations

from typing import Any

import numpy as np

#: The types of a byte string. A long one is a view of the file, so that an array's data is never copied.
BYTES = (bytes, memoryview)
_LONG_STRING = 1024


class Inert:
    """Stands in for a class, a function or the result of calling one, and records what the pickle did to it.

    Attributes:
        module, name: of the global, or of the global that was called.
        args, kwargs: of the call; ``args`` is None for the global itself.
        callee: the stand-in that was called.
        state: what ``__setstate__`` would have been given; for most objects, a dict of attributes.
        items, elements: what was put into it as into a dict, and as into a list or set.
    """

    __slots__ = ("args", "callee", "elements", "items", "kwargs", "module", "name", "state")

    def __init__(self, module: str, name: str, args: tuple[Any, ...] | None = None, callee: Inert | None = None):
        self.module, self.name, self.args, self.callee = module, name, args, callee
        self.state: Any = None
        self.kwargs: dict[object, Any] = {}
        self.items: dict[object, Any] = {}
        self.elements: list[Any] = []

    def __repr__(self) -> str:
        return f"<inert {self.module[:80]}.{self.name[:80]}>"


def attributes_of(value: object) -> dict[Any, Any]:
    """Those of a pickled object. Any other value has none."""
    return value.state if isinstance(value, Inert) and isinstance(value.state, dict) else {}


def refused_array(shape: object, dtype: object) -> Inert:
    """The stand-in for an array of something other than numbers."""
    return Inert("numpy", "ndarray", (shape, dtype))


def is_refused_array(value: object) -> bool:
    return isinstance(value, Inert) and (value.module, value.name) == ("numpy", "ndarray") and value.args is not None


def byte_string(data: memoryview | bytes) -> memoryview | bytes:
    return bytes(data) if len(data) < _LONG_STRING else memoryview(data)


def python2_string(data: memoryview | bytes) -> str | memoryview:
    """Python 2 had one type for names and for data. A short one is taken for text, which converts back exactly."""
    return str(data, "latin-1") if len(data) < _LONG_STRING else memoryview(data)


def dict_key(key: object) -> object:
    """Hashing a crafted tuple or a huge number can take for ever, so such a key is wrapped."""
    if key is None or type(key) in (str, bytes, float, bool, Inert):
        return key
    if isinstance(key, (int, np.integer)) and -(1 << 60) < key < 1 << 60:
        return key
    return Inert("builtins", type(key).__name__, (key,))
