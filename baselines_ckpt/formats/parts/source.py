"""What a format is given to recognise and to read."""

from __future__ import annotations

from typing import NamedTuple

from ...storage import files


class Source(NamedTuple):
    """A file or a folder that may be a save.

    Attributes:
        head: a file's first 512 bytes, which tell most formats apart. A folder has none.
        policy: the policy that the caller wants, in a format that holds several.
    """

    path: str
    head: bytes
    policy: str | None = None

    @classmethod
    def at(cls, path: str, policy: str | None = None) -> Source:
        head = b"" if files.is_folder(path) else files.head(path)
        return cls(path, head, policy)

    def content(self) -> memoryview:
        return files.read(self.path)
