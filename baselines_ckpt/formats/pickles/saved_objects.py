"""One way to look at a library's objects, whether they are alive, serialised as dicts, or stand-ins from a pickle."""

from __future__ import annotations

import base64
from typing import Any, Mapping

import numpy as np

from ..parts import compression, npy
from .inert import Inert

_MAX_NAME_LENGTH = 200


def attributes(value: object) -> Mapping[str, Any]:
    if isinstance(value, Inert):
        value = value.items or value.state  # a config may be of a subclass of dict
    if isinstance(value, dict):  # not any Mapping, which a Dict space is too
        return value
    return getattr(value, "__dict__", {})


def full_name(value: object) -> str:
    """The name of a class or a function, or of an object's class, after that of its module."""
    if isinstance(value, str):
        name = value
    elif isinstance(value, Inert):
        name = _pickled_name(value)
    else:
        named: Any = value if hasattr(value, "__qualname__") else type(value)
        name = f"{named.__module__}.{named.__name__}"
    return name[:_MAX_NAME_LENGTH]


def short_name(value: object) -> str:
    return full_name(value).rpartition(".")[2]


def _pickled_name(stand_in: Inert) -> str:
    # cloudpickle stores a class that cannot be imported as a call, with the name among its arguments.
    if stand_in.name.endswith("skeleton_class"):
        for argument in stand_in.args or ():
            if isinstance(argument, str):
                return argument
    return f"{stand_in.module}.{stand_in.name}"


def array(value: object) -> np.ndarray:
    """RLlib serialises an array as a .npy file, compressed and in Base64."""
    if isinstance(value, str):
        packed = memoryview(base64.b64decode(value))
        value = npy.decode(compression.decompressed(packed, len(packed)))
    if not isinstance(value, (int, np.ndarray, np.generic)):
        raise ValueError("an array is missing")
    return np.asarray(value)
