"""Read what has been added to a log since it was last copied, while its writer goes on.

A second job may have emptied the file. Its writer then goes on at its old place, after a hole of NUL bytes.
"""

from __future__ import annotations

from typing import BinaryIO, Iterator

from . import kinds
from .journal import BLOCK_BYTES, Entry, Part
from .kinds import Position


def of_text(file: BinaryIO, copied: Part, size: int) -> Iterator[Entry]:
    for lines, end in _whole_lines(file, copied.size, size):
        yield copied._replace(size=end), lines


def of_table(file: BinaryIO, name: str, copied: Part | None, marked: Position, now: Position) -> Iterator[Entry]:
    """A new column moves every row, and a hole swallows some. So rows are told by counting back from the last."""
    if not marked.columns or not now.columns:
        return
    if copied is not None and copied.head == now.columns and copied.size:
        start = copied.size
    else:
        start = 0 if file.read(1) == b"\0" else 1 + len(file.readline())
    row = now.rows - sum(lines.count(b"\n") for lines, _ in _whole_lines(file, start, now.size))
    later_columns = now.columns.count(b",") - marked.columns.count(b",")
    for lines, end in _whole_lines(file, start, now.size):
        rows = lines.split(b"\n")[:-1]
        first = 0 if copied is None else max(copied.rows - row, 0)
        wanted = max(marked.rows - row, 0)
        new = [line.rstrip(b"\r") for line in rows[first:wanted]]
        if new:
            end -= sum(len(line) + 1 for line in rows[wanted:])
            part = Part(name, b"", marked.columns, end, min(row + len(rows), marked.rows))
            yield part, b"".join(line[: len(line) - later_columns] + b"\n" for line in new)
        row += len(rows)


def of_foreign(file: BinaryIO, name: str, copied: Part | None, size: int, logger_id: bytes) -> Iterator[Entry]:
    """``copied`` is the last part of that name. Other ranks open their logs once for each ``logger_id``."""
    head = read_head(file, name)
    if head is None:
        return
    part = Part(name, head if kinds.is_monitor(name) else logger_id, head, len(head))
    if kinds.is_monitor(name) and copied is not None and file.read(1) in (b"", b"\0"):
        part = part._replace(head=copied.head)  # the times after a hole count from the start of the old head
    if copied is not None and copied.key == part.key and (kinds.is_monitor(name) or copied.head == head):
        part = part._replace(size=copied.size)
    else:
        yield part, b""
    yield from of_text(file, part, size)


def read_head(file: BinaryIO, name: str) -> bytes | None:
    """None if it has not been written yet."""
    count = kinds.lines_of_head(name)
    head = b"".join(file.readline(BLOCK_BYTES) for _ in range(count))
    return head if head.count(b"\n") == count and b"\0" not in head else None


def _whole_lines(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, int]]:
    """A block at a time, with the place in the file where it ends."""
    file.seek(start)
    unfinished = b""
    while file.tell() < end:
        block = file.read(min(BLOCK_BYTES, end - file.tell()))
        if not block:
            return
        lines, newline, rest = block.rpartition(b"\n")
        if newline:
            yield unfinished + lines.replace(b"\0", b"") + newline, file.tell() - len(rest)
            unfinished = b""
        unfinished += rest.replace(b"\0", b"")
