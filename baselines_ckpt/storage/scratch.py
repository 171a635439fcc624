"""The names of the files that a writer keeps beside a save while it works: ``.NAME.lock`` and ``.NAME.partial``."""

from __future__ import annotations

import hashlib
import os
import re
import sys

LEFTOVER = re.compile(r"(?s)\.(?P<name>.+)\.(lock|partial)")
# Most file systems allow 255 bytes in a name, and eCryptfs 143. This leaves room for our additions on both.
_LONGEST_NAME = 120


def names(path: str, kind: str) -> tuple[str, str]:
    """The name that all writers use, and this user's own, for when another user's leftover cannot be removed."""
    folder, name = os.path.split(path)
    if len(os.fsencode(name)) > _LONGEST_NAME:
        name = hashlib.sha256(os.fsencode(name)).hexdigest()
    user = 0 if sys.platform == "win32" else os.geteuid()
    return os.path.join(folder, f".{name}.{kind}"), os.path.join(folder, f".{name}.user{user}.{kind}")
