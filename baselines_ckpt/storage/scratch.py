"""The names of the files that a writer keeps beside a save while it works: ``.NAME.lock`` and ``.NAME.partial``."""

from __future__ import annotations

import hashlib
import os
import re
import sys

LEFTOVER = re.compile(r"(?s)\.(?P<name>.+?)\.(lock|partial|upload-[0-9a-f]{8})")
PREVIOUS = re.compile(r"(?s)\.(?P<name>.+)\.previous")
# Most file systems allow 255 bytes in a name, and eCryptfs 143. This leaves room for our additions on both.
_LONGEST_NAME = 120


def names(path: str, kind: str) -> tuple[str, str]:
    """The name that all writers use, and this user's own, for when another user's leftover cannot be removed."""
    user = 0 if sys.platform == "win32" else os.geteuid()
    return f"{_stem(path)}.{kind}", f"{_stem(path)}.user{user}.{kind}"


def unique_partial(path: str) -> str:
    """For a URL, where no lock keeps two writers from filling one file."""
    return f"{_stem(path)}.upload-{os.urandom(4).hex()}"


def is_unique_partial(name: str, path: str) -> bool:
    return re.fullmatch(re.escape(os.path.basename(_stem(path))) + r"\.upload-[0-9a-f]{8}", name) is not None


def previous(path: str) -> str:
    """Where the old file waits on a store that does not rename onto a file."""
    return f"{_stem(path)}.previous"


def _stem(path: str) -> str:
    name = os.path.basename(path)
    folder = path[: len(path) - len(name)]  # with its own separator, which in a URL is a slash on Windows too
    if len(os.fsencode(name)) > _LONGEST_NAME:
        name = hashlib.sha256(os.fsencode(name)).hexdigest()
    return f"{folder}.{name}"
