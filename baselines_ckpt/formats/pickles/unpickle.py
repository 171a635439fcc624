"""The one unpickler, for plain pickles and joblib files alike. It imports and calls nothing that a file names.

Python's own unpicklers cannot be made to do this job: they hand a file's state to real objects, allocate what a
length field asks for, copy every array, and on Python 3.7 lack protocol 5. What ``loads`` returns is made of:

- None, bool, int, float, str, tuple, list and dict (an OrderedDict becomes a dict; Python 2's str is read as Latin-1);
- byte strings, which are ``bytes`` or, when long, a ``memoryview`` of the input: test with ``isinstance(x, BYTES)``;
- numeric NumPy arrays, scalars and dtypes. Arrays are views of the input, and writable if it is;
- an ``Inert`` for all else, arrays of objects, strings or records included (these are named ``numpy.ndarray``).

The result can hold cycles and shared parts, so look into it by known keys. Never recurse through it, print it or hand
one of its lists to NumPy.
"""

from __future__ import annotations

import re
import struct
from typing import Any

from ...errors import CheckpointError
from ..parts.buffers import PARSE_ERRORS
from ..parts.compression import decompressed, is_compressed
from .machine import Machine
from .opcodes import HANDLERS

# Protocols 2 to 5 announce themselves. The older two are told by how they open a dict, a list or a global.
_PICKLE_START = re.compile(rb"\x80[\x02-\x05]|\(*(?:\([dl]p\d+\n|[\]}]q[\x00\x01]|c[\w.]+\n[\w.]+\n[pq])")


def is_pickle(head: bytes | memoryview) -> bool:
    """Whether a file that starts with these bytes (64 are enough) is one for ``loads``."""
    return is_compressed(head) or starts_a_pickle(head)


def starts_a_pickle(data: bytes | memoryview) -> bool:
    return _PICKLE_START.match(data[:256]) is not None


def loads(data: bytes | bytearray | memoryview, path: str | None = None) -> Any:
    """The object in a whole pickle or joblib file, compressed or not. Bytes after the pickle's end are ignored.

    ``path`` is needed only to find the ``.npy`` files that joblib wrote beside its pickle before 0.10.
    Raises CheckpointError, with a message that calls the file "it" and leaves naming it to the caller.
    """
    stored = memoryview(data).cast("B")
    return loads_unpacked(decompressed(stored, len(stored)), len(stored), path)


def loads_unpacked(data: memoryview, stored_size: int, path: str | None) -> Any:
    try:
        return Machine(data, stored_size, path, HANDLERS).run()
    except (struct.error, EOFError) as error:
        raise CheckpointError("its pickle is cut short; use another copy") from error
    except PARSE_ERRORS as error:
        raise CheckpointError(f"its pickle is damaged ({str(error)[:80]!a}); use another copy") from error
