"""The little of protobuf's wire format that a checkpoint's index uses."""

from __future__ import annotations

# The low three bits of a field's tag say how its value is stored.
_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5
_FIXED_SIZES = {_FIXED64: 8, _FIXED32: 4}


def varint(number: int) -> bytes:
    """Seven bits to a byte, lowest first. The high bit says that another byte follows."""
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
    if isinstance(value, bytes):
        return varint(number << 3 | _SIZED) + varint(len(value)) + value
    if value == 0:  # the default, which is left out
        return b""
    return varint(number << 3 | _VARINT) + varint(value)


def fixed32(number: int, value: bytes) -> bytes:
    return varint(number << 3 | _FIXED32) + value


class Message:
    """A parsed message, by field number. A field that is not there has protobuf's default."""

    def __init__(self, data: bytes) -> None:
        self._integers: dict[int, int] = {}
        self._strings: dict[int, list[bytes]] = {}
        position = 0
        while position < len(data):
            tag, position = varints(data, position, 1)
            number, kind = tag >> 3, tag & 7
            if kind == _VARINT:
                self._integers[number], position = varints(data, position, 1)
                continue
            if kind == _SIZED:
                size, position = varints(data, position, 1)
            else:
                size = _FIXED_SIZES[kind]
            self._strings.setdefault(number, []).append(data[position : position + size])
            position += size

    def integer(self, number: int) -> int:
        return self._integers.get(number, 0)

    def string(self, number: int) -> bytes:
        return self._strings[number][-1] if number in self._strings else b""

    def repeated(self, number: int) -> list[bytes]:
        return self._strings.get(number, [])
