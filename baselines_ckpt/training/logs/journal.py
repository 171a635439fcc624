"""The copy of the logs: journals that only ever grow, in a hidden folder among the logs.

A journal is a series of records. The first is JSON, with the version and the point in another journal that this one
goes on from. Each of the others is a line of JSON that names a log, followed by new lines of that log. A save records a
point. As nothing before a point ever changes, no kill, later stage, second job or copy of the folder can spoil it.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import time
import uuid
from typing import Any, Iterable, Iterator, NamedTuple, Tuple

from ...errors import CheckpointError
from ...storage import atomic
from ..framing import framed, read_record
from . import kinds

VERSION = 2  # the first was a tar file
BLOCK_BYTES = 1 << 20
_MOST_CARRIED = 16 << 20
_FOLDER = ".logs-copy"
_NAME = re.compile(r"[0-9a-f]{24}")


class Point(NamedTuple):
    journal: str
    size: int


class Part(NamedTuple):
    """What was written to a log between one opening, which empties it, and the next."""

    name: str
    #: Tells the openings of a foreign log apart. The logger's own files go on over a resume, and have one part.
    opening: bytes
    #: The lines above the rows.
    head: bytes
    #: How far the file has been copied, as in a ``Position``.
    size: int = 0
    rows: int = 0

    @property
    def key(self) -> tuple[str, bytes]:
        return self.name, self.opening


Entry = Tuple[Part, bytes]


def point_from(value: Any) -> Point:
    journal, size = value
    if not _NAME.fullmatch(journal):
        raise ValueError(f"{journal!r} names no copy of the logs")
    return Point(journal, int(size))


def exists(folder: str) -> bool:
    return bool(_names(folder))


def holds(folder: str, point: Point) -> bool:
    return _size(folder, point.journal) >= point.size


def start(folder: str, parent: Point | None, entries: Iterable[Entry], name: str | None = None) -> Point:
    name = name or f"{time.time_ns():016x}{uuid.uuid4().hex[:8]}"  # so that they sort by age
    header = framed(json.dumps({"version": VERSION, "parent": parent}).encode())
    atomic.write(_path(folder, name), itertools.chain(header, _encoded(entries)))
    return Point(name, _size(folder, name))


def extend(folder: str, point: Point, entries: Iterable[Entry]) -> Point:
    """Only for the process that started the journal."""
    if _size(folder, point.journal) != point.size:
        return start(folder, point, entries)
    path = _path(folder, point.journal)
    try:
        with open(path, "ab") as file:
            file.writelines(_encoded(entries))
            file.flush()
            os.fsync(file.fileno())
            return Point(point.journal, file.tell())
    except OSError:
        with contextlib.suppress(OSError):
            os.truncate(path, point.size)  # the weights need the room more
        raise


def latest(folder: str) -> Point | None:
    """The last whole record of the youngest journal."""
    name = max(_names(folder), default=None)
    if name is None:
        return None
    size, whole = _size(folder, name), 0
    with open(_path(folder, name), "rb") as file, contextlib.suppress(ValueError):
        while True:
            read_record(file, size)
            whole = file.tell()
    return Point(name, whole)


def history(folder: str, point: Point | None, fetch_from: str | None = None) -> list[Point]:
    """The stretches of journals that lead to a point, oldest first. FileNotFoundError if one is missing."""
    points: list[Point] = []
    while point is not None:
        if any(point.journal == later.journal for later in points):
            raise ValueError("the copy of the logs goes on from itself")
        if not holds(folder, point):
            if fetch_from is None or not holds(fetch_from, point):
                raise FileNotFoundError(f"{_path(folder, point.journal)} is missing or cut short")
            copy_start(_path(fetch_from, point.journal), _path(folder, point.journal), point.size)
        with open(_path(folder, point.journal), "rb") as file:
            header = json.loads(read_record(file, point.size))
        check_version(header["version"])
        points.append(point)
        point = point_from(header["parent"]) if header["parent"] else None
    return points[::-1]


def check_version(version: object) -> None:
    if version != VERSION:
        raise ValueError(f"the copy of the logs has version {version}; upgrade baselines_ckpt")


def read(folder: str, point: Point | None) -> Iterator[Entry]:
    for journal, size in history(folder, point):
        with open(_path(folder, journal), "rb") as file:
            read_record(file, size)
            while file.tell() < size:
                label, _, lines = read_record(file, size).partition(b"\n")
                yield _part_from(json.loads(label)), lines


def to_json(entries: Iterable[Entry]) -> list[Any]:
    """For a save to carry what a journal has no room for."""
    carried, size = [], 0
    for part, lines in entries:
        size += len(lines)
        if size > _MOST_CARRIED:
            raise CheckpointError(f"their folder cannot be written, and a save carries only {_MOST_CARRIED >> 20} MiB")
        carried.append([_label_of(part), lines.decode("latin-1")])
    return carried


def from_json(carried: list[Any]) -> list[Entry]:
    return [(_part_from(label), lines.encode("latin-1")) for label, lines in carried]


def copy_start(source: str, path: str, size: int) -> None:
    with open(source, "rb") as file:
        atomic.write(path, (file.read(min(BLOCK_BYTES, size - done)) for done in range(0, size, BLOCK_BYTES)))


def _encoded(entries: Iterable[Entry]) -> Iterator[bytes]:
    for part, lines in entries:
        yield from framed(json.dumps(_label_of(part)).encode() + b"\n" + lines)


def _label_of(part: Part) -> list[object]:
    return [part.name, part.opening.decode("latin-1"), part.head.decode("latin-1"), part.size, part.rows]


def _part_from(label: list[Any]) -> Part:
    name, opening, head, size, rows = label
    if not kinds.is_log(name):
        raise ValueError(f"{name!r} names no log")
    return Part(name, opening.encode("latin-1"), head.encode("latin-1"), size, rows)


def _names(folder: str) -> list[str]:
    path = os.path.join(folder, _FOLDER)
    return list(filter(_NAME.fullmatch, os.listdir(path))) if os.path.isdir(path) else []


def _size(folder: str, journal: str) -> int:
    path = _path(folder, journal)
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _path(folder: str, journal: str) -> str:
    return os.path.join(folder, _FOLDER, journal)
