"""Files as sources and targets of weights."""

from .aside import set_aside
from .locate import WRITABLE
from .reading import read, read_exactly
from .writing import (
    Destination,
    check_writable,
    chosen_format,
    configure,
    destination,
    known_format,
    store,
    write,
)

__all__ = [
    "WRITABLE",
    "Destination",
    "check_writable",
    "chosen_format",
    "configure",
    "destination",
    "known_format",
    "read",
    "read_exactly",
    "set_aside",
    "store",
    "write",
]
