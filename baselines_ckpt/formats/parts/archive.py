"""Zip archives, read in memory, and the checksum in those that we write. No member's name reaches the file system."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib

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
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            limits.check_size(sum(entry.file_size for entry in entries), stored_size)
            return {entry.filename: _content(archive, entry) for entry in entries if only in (None, entry.filename)}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise CheckpointError(f"its zip is damaged or cut short ({str(error)[:80]!a}); use another copy") from error


def _content(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> memoryview:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile cannot bound the others
        raise CheckpointError("its zip uses a rare compression; pack it again with plain deflate")
    with archive.open(entry) as member:
        return memoryview(bytearray(member.read(entry.file_size + 1)))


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
