"""Write the files of a log folder from the copy."""

from __future__ import annotations

import collections
import contextlib
import os
import re
from pathlib import Path
from typing import Collection, Iterable, Mapping

from . import journal, kinds, new_lines
from .journal import Part, Point

EVENTS = "tb*/events.*"
_EVENTS = re.compile(r"tb[^/\\:]*/events\.[^/\\:]*")


def own_log(folder: str, point: Point | None, last: Part) -> None:
    """In place, as the logger has the file open. ``last`` has all of a table's columns."""
    newline = os.linesep.encode()
    with open(os.path.join(folder, last.name), "wb") as file:
        if last.head:
            file.write(last.head + newline)
        for part, lines in journal.read(folder, point):
            if part.key == last.key:
                later_columns = b"," * (last.head.count(b",") - part.head.count(b","))
                file.write(lines.replace(b"\r\n", b"\n").replace(b"\n", later_columns + newline))


def foreign_logs(folder: str, point: Point | None, parts: Iterable[Part], in_use: Collection[Part]) -> None:
    """Give each part that is no longer written a file of its own. Baselines reads a folder's monitor files as one."""
    for name in os.listdir(folder):
        if kinds.EARLIER.match(name) and kinds.is_foreign(kinds.EARLIER.sub("", name)):
            os.unlink(os.path.join(folder, name))

    ended = {part.key: part for part in parts if kinds.is_foreign(part.name) and part not in in_use}
    paths: dict[tuple[str, bytes], str] = {}
    counts: collections.Counter[str] = collections.Counter()
    for part, lines in journal.read(folder, point if ended else None):
        # Another rank's table is copied anew when it gains a column.
        if not lines or part.key not in ended or part.head != ended[part.key].head:
            continue
        if part.key not in paths:
            counts[part.name] += 1
            paths[part.key] = os.path.join(folder, f"earlier-{counts[part.name]}.{part.name}")
            lines = part.head + lines
        with open(paths[part.key], "ab") as file:
            file.write(lines)
    for part in ended.values():
        if kinds.is_monitor(part.name):
            _remove_unless_reopened(folder, part)


def is_in_place(path: str, part: Part) -> bool:
    """Whether this monitor file has not been opened again since that part began."""
    try:
        with open(path, "rb") as file:
            return new_lines.read_head(file, part.name) == part.opening
    except FileNotFoundError:
        return False


def _remove_unless_reopened(folder: str, part: Part) -> None:
    """Its env may open it at any moment, or never. Out of the env's reach, the file can be judged for certain."""
    path, aside = os.path.join(folder, part.name), os.path.join(folder, f".{part.name}.ended")
    if not is_in_place(path, part):
        return
    with contextlib.suppress(PermissionError):  # on Windows, the env has just opened it
        os.replace(path, aside)
        if is_in_place(aside, part):
            os.unlink(aside)
        else:
            os.replace(aside, path)


def events(folder: str, earlier_folder: str, sizes: Mapping[str, int]) -> None:
    """TensorBoard's files are never emptied, so only a new log folder lacks them."""
    for name, size in sizes.items():
        source, here = Path(earlier_folder, name), Path(folder, name)
        if not (_EVENTS.fullmatch(name) and source.is_file() and here.parent.is_dir()):
            continue
        size = min(size, source.stat().st_size)
        if not here.exists() or here.stat().st_size < size:
            journal.copy_start(str(source), str(here), size)
