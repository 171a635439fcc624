"""Zip archives, read in memory, and the checksum in those that we write. No member's name reaches the file system."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib
from typing import Callable

from ...errors import CheckpointError
from ...storage.files import Chunk
from . import buffers, limits

_SEAL_LABEL = b"baselines_ckpt crc32c "
#: End an archive's comment, and so the file, with this. ``sealed`` then fills it in.
BLANK_SEAL = _SEAL_LABEL + b"00000000"
_NAME_LENGTH_AT, _NAME_AT = 26, 30  # in a member's header


def is_zip(head: bytes | memoryview) -> bool:
    return bytes(head[:4]) in (b"PK\x03\x04", b"PK\x05\x06")


def first_name(start: bytes) -> bytes:
    """The name of the first member of a zip that starts like this, as far as it is there."""
    if not start.startswith(b"PK\x03\x04") or len(start) < _NAME_AT:
        return b""
    (length,) = struct.unpack_from("<H", start, _NAME_LENGTH_AT)
    return start[_NAME_AT : _NAME_AT + length]


def members(data: bytes | memoryview, stored_size: int, only: str | None = None) -> dict[str, memoryview]:
    """``stored_size`` is that of the file on disk, which sets the limit however deep this archive lies in it."""
    return _each(data, stored_size, _content, only)


def views(data: memoryview, stored_size: int) -> dict[str, memoryview]:
    """As ``members``, but those that are not compressed are views of ``data``."""

    def view(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> memoryview:
        if entry.compress_type != zipfile.ZIP_STORED:
            return _content(archive, entry)
        name_length, extra_length = struct.unpack_from("<HH", data, entry.header_offset + _NAME_LENGTH_AT)
        content = data[entry.header_offset + _NAME_AT + name_length + extra_length :][: entry.file_size]
        # torch can be told to leave the checksums at 0.
        buffers.verify(entry.CRC in (0, zlib.crc32(content)) and len(content) == entry.file_size, repr(entry.filename))
        return content

    return _each(data, stored_size, view, None)


def _each(
    data: bytes | memoryview,
    stored_size: int,
    content: Callable[[zipfile.ZipFile, zipfile.ZipInfo], memoryview],
    only: str | None,
) -> dict[str, memoryview]:
    try:
        with zipfile.ZipFile(_InMemory(memoryview(data))) as archive:
            entries = archive.infolist()
            limits.check_size(sum(entry.file_size for entry in entries), stored_size)
            return {entry.filename: content(archive, entry) for entry in entries if only in (None, entry.filename)}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise CheckpointError(f"its zip is damaged or cut short ({str(error)[:80]!a}); use another copy") from error


def _content(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> memoryview:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile cannot bound the others
        raise CheckpointError("its zip uses a rare compression; pack it again with plain deflate")
    with archive.open(entry) as member:
        return memoryview(bytearray(member.read(entry.file_size + 1)))


class _InMemory(io.RawIOBase):
    """A file that reads from a buffer. ``io.BytesIO`` would copy all of it first."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: len(self._data)}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        rest = self._data[self._position :]
        content = bytes(rest if size < 0 else rest[:size])
        self._position += len(content)
        return content


def sealed(content: memoryview) -> list[Chunk]:
    """An archive that ends in ``BLANK_SEAL``, with the CRC-32C of all that comes before in its place."""
    body = content[: -len(BLANK_SEAL)]
    return [body, _seal_of(body)]


def verify_seal(data: memoryview) -> bool:
    """Whether the archive has our checksum. Raises if it has one that does not match."""
    body, seal = data[: -len(BLANK_SEAL)], bytes(data[-len(BLANK_SEAL) :])
    if not seal.startswith(_SEAL_LABEL):
        return False
    buffers.verify(seal == _seal_of(body))
    return True


def _seal_of(body: memoryview) -> bytes:
    return _SEAL_LABEL + b"%08x" % buffers.crc32c([body])
