"""Zip archives, read in memory. A member's name never reaches the file system."""

from __future__ import annotations

import io
import zipfile
import zlib

from ..errors import CheckpointError
from .decompress import check_size


def claims(head: bytes | memoryview) -> bool:
    return bytes(head[:4]) in (b"PK\x03\x04", b"PK\x05\x06")


def members(data: bytes | memoryview, stored_size: int, only: str | None = None) -> dict[str, memoryview]:
    """``stored_size`` is that of the file on disk, which sets the limit however deep this archive lies in it."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            check_size(sum(entry.file_size for entry in entries), stored_size)
            return {entry.filename: _content(archive, entry) for entry in entries if only in (None, entry.filename)}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise CheckpointError(f"its zip is damaged or cut short ({str(error)[:80]!a}); use another copy") from error


def _content(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> memoryview:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile cannot bound the others
        raise CheckpointError("its zip uses a rare compression; pack it again with plain deflate")
    with archive.open(entry) as member:
        return memoryview(bytearray(member.read(entry.file_size + 1)))
