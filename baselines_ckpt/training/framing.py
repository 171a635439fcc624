"""Records in a side file: each is a length, that many bytes and their CRC-32C."""

from __future__ import annotations

import struct
from typing import BinaryIO

import google_crc32c

_LENGTH, _CRC = struct.Struct("<Q"), struct.Struct("<I")


def framed(content: bytes) -> list[bytes]:
    return [_LENGTH.pack(len(content)), content, _CRC.pack(google_crc32c.value(content))]


def read_record(file: BinaryIO, file_size: int) -> bytes:
    """Raises ValueError if the next record is not whole and sound."""

    def take(count: int) -> bytes:
        content = file.read(count) if file.tell() + count <= file_size else b""
        if len(content) < count:
            raise ValueError("it is cut short")
        return content

    (length,) = _LENGTH.unpack(take(_LENGTH.size))
    content = take(length)
    if take(_CRC.size) != _CRC.pack(google_crc32c.value(content)):
        raise ValueError("it does not match its checksum")
    return content
