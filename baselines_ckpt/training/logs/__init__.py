"""Carry Baselines' log files over a resume.

Baselines empties them when it opens them, which is before a script's ``Run`` can know of it, and for monitor files in
other processes. So each save adds what is new to a copy in the log folder, and records how far that copy goes. A resume
puts that much back. What was logged after the save is dropped, as those steps are about to be done again.
If the log folder's disk is full, the save itself carries what is new.

The copy follows the logger, not the run, so the stages of a curriculum add to one history.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
import uuid
import weakref
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple

from ...errors import CheckpointError, warn
from . import journal, kinds, new_lines, putting_back, released
from .journal import Entry, Part, Point
from .kinds import Position
from .open_logs import OpenLogs
from .released import keep_if_uncopied

__all__ = ["Mark", "OpenLogs", "keep", "keep_if_uncopied", "mark", "restore", "restore_all"]


class _Copied(NamedTuple):
    """A point of the copy, and how far it has each part of each log. The parts are in the order of their opening."""

    point: Point | None
    parts: Mapping[tuple[str, bytes], Part]
    #: Whether this logger started the point's journal, and so may add to it.
    is_own: bool = False


@dataclasses.dataclass
class _Progress:
    """How far the logs of one logger are copied."""

    logger_id: bytes
    copied: _Copied
    mark_number: int = -1
    #: The run that saved last.
    run_id: str | None = None


class Mark(NamedTuple):
    """How far each log was written at some moment."""

    number: int
    positions: Mapping[str, Position]
    events: Mapping[str, int]
    tensorboard_step: int
    copied: _Copied


_progress: weakref.WeakKeyDictionary[OpenLogs, _Progress] = weakref.WeakKeyDictionary()
_mark_numbers = itertools.count()
#: The openings of foreign logs that this process has copied. Their envs can outlive both a run and a logger.
_openings_seen: set[bytes] = set()


def mark(logger: OpenLogs) -> Mark:
    """It reads no log, and so can be taken after every update."""
    copied = _progress_of(logger).copied
    positions = {name: position for name, position in logger.positions().items() if kinds.is_log(name)}
    events = {}
    with contextlib.suppress(OSError):  # a log folder that is gone must not stop the training
        for name in filter(kinds.is_foreign, os.listdir(logger.folder)):
            with contextlib.suppress(FileNotFoundError):
                positions[name] = Position(os.path.getsize(os.path.join(logger.folder, name)))
        events = _sizes_of_events(logger.folder)
    return Mark(next(_mark_numbers), positions, events, logger.tensorboard_step, copied)


def keep(logger: OpenLogs, run_id: str, mark: Mark) -> dict[str, Any]:
    """Copy what is new. Return what a save must record to get the logs back as they were at ``mark``.

    Any thread may call it while training goes on, but only one at a time.
    """
    progress = _progress_of(logger)
    is_overtaken = mark.number < progress.mark_number
    before = mark.copied if is_overtaken else progress.copied
    if before.point is not None and not journal.holds(logger.folder, before.point):  # the copy has been deleted
        before = _Copied(None, {})
    try:
        copied, carried = _copy(logger, before, mark), []
        if not is_overtaken:
            _put_back_if_displaced(logger, before, copied)
            progress.copied, progress.mark_number, progress.run_id = copied, mark.number, run_id
    except (CheckpointError, OSError):
        with logger.columns_lock:
            copied, carried = before, journal.to_json(_entries_since(logger, dict(before.parts), mark))
    return {
        "version": journal.VERSION,
        "folder": logger.folder,
        "point": copied.point and list(copied.point),
        "carried": carried,
        "events": dict(mark.events),
        "tensorboard_step": mark.tensorboard_step,
    }


def restore_all(logger: OpenLogs) -> None:
    """Put back whatever was copied here last, for want of a save that says how much."""
    try:
        point = journal.latest(logger.folder) or released.from_tar(logger.folder, logger.folder, None, None)
        if point is not None:
            _go_to(logger, point, None)
    except (CheckpointError, OSError, ValueError) as error:
        warn(f"the earlier logs in {logger.folder} could not be put back: {error}")


def restore(logger: OpenLogs, recorded: Mapping[str, Any], run_id: str, step: int) -> None:
    """Put the logs back as they were at a save. The log folder may be a new one, or may have been moved or copied."""
    earlier_folder = str(recorded["folder"])
    try:
        point = _find(logger.folder, earlier_folder, recorded, run_id)
    except FileNotFoundError:
        warn(f"the logs start at step {step}, as the earlier ones are no longer in {earlier_folder}")
        point = None
    if point is None or _go_to(logger, point, run_id):
        logger.tensorboard_step = int(recorded["tensorboard_step"])
    events = recorded["events"] if "version" in recorded else _sizes_of_events(earlier_folder)
    putting_back.events(logger.folder, earlier_folder, events)


def _progress_of(logger: OpenLogs) -> _Progress:
    if logger not in _progress:
        _progress[logger] = _Progress(uuid.uuid4().hex.encode(), _Copied(None, {}))
    return _progress[logger]


def _sizes_of_events(folder: str) -> dict[str, int]:
    return {f"{file.parent.name}/{file.name}": file.stat().st_size for file in Path(folder).glob(putting_back.EVENTS)}


# Saving


def _copy(logger: OpenLogs, before: _Copied, mark: Mark) -> _Copied:
    parts = dict(before.parts)
    with logger.columns_lock:
        entries = _entries_since(logger, parts, mark)
        first = next(entries, None)
        if first is None:
            return before
        if before.point is not None and before.is_own:
            point = journal.extend(logger.folder, before.point, itertools.chain([first], entries))
        else:
            point = journal.start(logger.folder, before.point, itertools.chain([first], entries))
    return _Copied(point, parts, is_own=True)


def _entries_since(logger: OpenLogs, parts: dict[tuple[str, bytes], Part], mark: Mark) -> Iterator[Entry]:
    """It moves ``parts`` on as it goes."""
    last_parts = {part.name: part for part in parts.values()}
    for name, position in mark.positions.items():
        for part, lines in _new_entries(logger, name, last_parts.get(name), position):
            parts[part.key] = part
            _openings_seen.add(part.opening)
            yield part, lines


def _new_entries(logger: OpenLogs, name: str, copied: Part | None, marked: Position) -> Iterator[Entry]:
    path = os.path.join(logger.folder, name)
    if not os.path.isfile(path):
        return
    with open(path, "rb") as file:
        if kinds.is_foreign(name):
            yield from new_lines.of_foreign(file, name, copied, marked.size, _progress_of(logger).logger_id)
        elif marked.columns is not None:
            yield from new_lines.of_table(file, name, copied, marked, logger.positions().get(name, marked))
        else:
            yield from new_lines.of_text(file, copied or Part(name, b"", b""), marked.size)


def _put_back_if_displaced(logger: OpenLogs, before: _Copied, copied: _Copied) -> None:
    names = {part.name for part in before.parts.values()}
    was_reopened = any(name in names for name, _ in copied.parts.keys() - before.parts.keys())
    is_new_history = _progress_of(logger).copied.point is None
    if was_reopened or is_new_history:  # a stage has made new envs, or the folder may hold another run's episodes
        _put_back_foreign_logs(logger, copied)


# Resuming


def _find(folder: str, earlier_folder: str, recorded: Mapping[str, Any], run_id: str) -> Point | None:
    """Get a save's point of the copy into ``folder``. None if nothing had been logged."""
    if "version" in recorded:
        journal.check_version(recorded["version"])
        point = journal.point_from(recorded["point"]) if recorded["point"] else None
        journal.history(folder, point, fetch_from=earlier_folder)
        carried = journal.from_json(recorded.get("carried", []))
        return journal.start(folder, point, carried) if carried else point
    if not recorded["lines"]:
        return None
    for source in (folder, earlier_folder):
        point = released.from_tar(folder, source, run_id, recorded["lines"])
        if point is not None:
            return point
    raise FileNotFoundError


def _go_to(logger: OpenLogs, point: Point, run_id: str | None) -> bool:
    """False if the logger is there already or further, as when one stage follows another."""
    progress = _progress_of(logger)
    here = progress.copied.point
    passed = journal.history(logger.folder, here) if here and journal.holds(logger.folder, here) else []
    is_passed = any(each.journal == point.journal and each.size >= point.size for each in passed)
    steps_back = run_id is not None and run_id == progress.run_id and point != here
    must_move = steps_back or not is_passed
    if must_move:
        _put_back_own_logs(logger, point)
    _put_back_foreign_logs(logger, progress.copied)
    return must_move


def _put_back_own_logs(logger: OpenLogs, point: Point) -> None:
    progress = _progress_of(logger)
    parts = {part.key: part for part, _ in journal.read(logger.folder, point)}  # finds damage before a file is touched
    uncopied = {
        name: [lines for _, lines in _new_entries(logger, name, progress.copied.parts.get((name, b"")), position)]
        for name, position in logger.positions().items()
        if name.endswith(".txt")  # messages are worth keeping, but a table's rows would be there twice
    }
    own = [part for part in parts.values() if not kinds.is_foreign(part.name)]
    try:
        for part in own:
            putting_back.own_log(logger.folder, point, part)
    finally:  # even on a full disk, later saves go on from this history
        for part in own:
            logger.reopen(part.name)
            position = logger.positions().get(part.name, Position(0))
            parts[part.key] = part._replace(size=position.size, rows=position.rows)
        progress.copied, progress.run_id = _Copied(point, parts), None
    for part in own:
        with open(os.path.join(logger.folder, part.name), "ab") as file:
            file.writelines(uncopied.get(part.name, []))
        logger.reopen(part.name)


def _put_back_foreign_logs(logger: OpenLogs, copied: _Copied) -> None:
    def is_in_use(part: Part) -> bool:
        if not kinds.is_monitor(part.name):
            return part.opening == _progress_of(logger).logger_id
        return part.opening in _openings_seen and putting_back.is_in_place(os.path.join(logger.folder, part.name), part)

    parts = copied.parts.values()
    putting_back.foreign_logs(logger.folder, copied.point, parts, set(filter(is_in_use, parts)))
