"""Files as sources and targets of weights. ``registry`` lists the formats, each of which has a module or a folder."""

from .aside import set_aside
from .parts import buffers
from .parts.buffers import aligned_copy
from .reading import read, read_exactly
from .registry import WRITABLE
from .tf_checkpoint import v2 as ckpt
from .tf_checkpoint.v2 import tensorflow_version
from .torch import state_dict
from .writing import (
    Destination,
    check_writable,
    chosen_format,
    configure,
    destination,
    known_format,
    owner_of,
    store,
    write,
)

__all__ = [
    "WRITABLE",
    "Destination",
    "aligned_copy",
    "buffers",
    "check_writable",
    "chosen_format",
    "ckpt",
    "configure",
    "destination",
    "known_format",
    "owner_of",
    "read",
    "read_exactly",
    "set_aside",
    "state_dict",
    "store",
    "tensorflow_version",
    "write",
]
