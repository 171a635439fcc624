"""Git LFS pointers, which a clone has in the place of large files until they are pulled."""

from __future__ import annotations

from ...errors import CheckpointError
from ...storage import files

_START = b"version https://git-lfs"


def is_pointer(content: bytes | memoryview) -> bool:
    return content[: len(_START)] == _START


def error(what: str) -> CheckpointError:
    return CheckpointError(f"{what} is a Git LFS pointer; run git lfs pull to get the file itself")


def read(path: str) -> memoryview:
    """The content of one of the files of a save that has several."""
    content = files.read(path)
    if is_pointer(content):
        raise error(path)
    return content
