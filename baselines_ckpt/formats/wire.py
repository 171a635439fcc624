"""The little of protobuf's wire format that a checkpoint's index uses."""

from __future__ import annotations

import collections
from typing import Any


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def varints(data: bytes, position: int, count: int) -> list[int]:
    """``count`` numbers, followed by the position after them."""
    numbers = []
    for _ in range(count):
        number = shift = 0
        while data[position] > 0x7F and shift < 63:
            number |= (data[position] & 0x7F) << shift
            position, shift = position + 1, shift + 7
        numbers.append(number | data[position] << shift)
        position += 1
    return [*numbers, position]


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value) if value else b""
    return varint(number << 3 | 2) + varint(len(value)) + value


def fixed32(number: int, value: bytes) -> bytes:
    return varint(number << 3 | 5) + value


def fields(message: bytes) -> dict[int, list[Any]]:
    """The values of each field number: an int for a varint, and bytes for the rest."""
    found, position = collections.defaultdict(list), 0
    while position < len(message):
        tag, position = varints(message, position, 1)
        value: Any
        if tag & 7 == 0:
            value, position = varints(message, position, 1)
        else:
            size, position = varints(message, position, 1) if tag & 7 == 2 else ({1: 8, 5: 4}[tag & 7], position)
            value, position = message[position : position + size], position + size
        found[tag >> 3].append(value)
    return found
