"""What a format is given to recognise and to read."""

from __future__ import annotations

from typing import NamedTuple

from ...storage import files
from . import archive

# Whoever packs a save with more than this of other files has made an archive, which is not read into memory.
_MAX_OTHER_BYTES = 16 << 20


class Source(NamedTuple):
    """A file or a folder that may be a save.

    Attributes:
        head: a file's first 512 bytes, which tell most formats apart. A folder has none.
        policy: the policy that the caller wants, in a format that holds several.
        members: the sizes of a zip's members. None for a damaged zip, and for any other file.
    """

    path: str
    head: bytes
    policy: str | None = None
    members: dict[str, int] | None = None

    @classmethod
    def at(cls, path: str, policy: str | None = None) -> Source:
        head = b"" if files.is_folder(path) else files.head(path)
        return cls(path, head, policy, archive.listing(path) if archive.is_zip(head) else None)

    def is_zip_of(self, member: str, *endings: str) -> bool:
        """Whether it is a zip with this member, and with little besides those whose names end in these ways."""
        return member in (self.members or ()) and self.has_little_but(member, *endings)

    def has_little_but(self, *endings: str) -> bool:
        others = [size for name, size in (self.members or {}).items() if not name.endswith(endings)]
        return sum(others) <= _MAX_OTHER_BYTES

    def content(self) -> memoryview:
        return files.read(self.path)
