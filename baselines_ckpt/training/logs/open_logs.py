"""The writers of Baselines' logger, as ``training.logs`` needs them."""

from __future__ import annotations

import os
import sys
import threading
from typing import Callable, ContextManager, Mapping, TextIO

from typing_extensions import Protocol

from ... import signals
from .kinds import Position


class _Writer(Protocol):
    """Each kind has only some of these: TensorBoard's has ``step``, the others ``file``, and the CSV's ``keys``."""

    file: TextIO
    keys: list[str]
    step: int
    writekvs: Callable[[Mapping[str, object]], None]


class _Table:
    """Follows the writer of progress.csv, so that another thread never meets that file half rewritten."""

    def __init__(self, writer: _Writer, columns_lock: ContextManager[object]) -> None:
        self._writer, self._write, self._columns_lock = writer, writer.writekvs, columns_lock
        self.position = Position(0)
        self.note(0)
        writer.writekvs = self._write_row

    def note(self, new_lines: int) -> None:
        file = self._writer.file
        columns = ",".join(self._writer.keys).encode(file.encoding)
        self.position = Position(_place_in(file), columns, self.position.rows + new_lines)

    def _write_row(self, row: Mapping[str, object]) -> None:
        lines = 1 + sum(str(value).count("\n") for value in row.values())
        if row.keys() - self._writer.keys:
            # A handler of the program's may wait for a save, whose thread may be waiting for this lock.
            with signals.postponed(), self._columns_lock:
                self._write(row)
                self.note(lines)
        else:
            self._write(row)
            self.note(lines)


class OpenLogs:
    """The writers that this process has open in a log folder. It is the same object for as long as they are."""

    def __init__(self, folder: str, writers: list[_Writer]) -> None:
        self.folder = os.path.abspath(folder)
        self._writers = writers
        #: No table gains a column while this is held.
        self.columns_lock = threading.RLock()
        self._tables: dict[str, _Table] = {}

    @classmethod
    def current(cls) -> OpenLogs | None:
        """None if Baselines logs to no folder."""
        module = sys.modules.get("baselines.logger")
        if module is None or not module.get_dir():
            return None
        logger = module.Logger.CURRENT
        if not hasattr(logger, "open_logs"):
            logger.open_logs = cls(module.get_dir(), logger.output_formats)
            logger.open_logs.positions()  # begins to follow the tables, while no other thread can be asking
        logs: OpenLogs = logger.open_logs
        return logs

    @property
    def tensorboard_step(self) -> int:
        """The number that TensorBoard's next row gets."""
        return max((writer.step for writer in self._writers if hasattr(writer, "step")), default=1)

    @tensorboard_step.setter
    def tensorboard_step(self, step: int) -> None:
        for writer in self._writers:
            if hasattr(writer, "step"):
                writer.step = step

    def positions(self) -> dict[str, Position]:
        """By the name of the file."""
        positions = {}
        for name, writer in self._writers_of_files().items():
            if hasattr(writer, "keys") and name not in self._tables:
                self._tables[name] = _Table(writer, self.columns_lock)
            positions[name] = self._tables[name].position if name in self._tables else Position(_place_in(writer.file))
        return positions

    def reopen(self, name: str) -> None:
        """Go on at the end of this file, whose content has been replaced."""
        writer = self._writers_of_files().get(name)
        if writer is None:
            return
        writer.file.seek(0, os.SEEK_END)
        if name in self._tables:
            with open(os.path.join(self.folder, name), encoding=writer.file.encoding) as file:
                columns = file.readline().rstrip("\n")
            writer.keys = columns.split(",") if columns else []
            self._tables[name].note(0)

    def _writers_of_files(self) -> dict[str, _Writer]:
        writers = {}
        for writer in self._writers:
            path = getattr(getattr(writer, "file", None), "name", None)
            if isinstance(path, str) and path.endswith((".csv", ".json", ".txt")) and not writer.file.closed:
                writers[os.path.basename(path)] = writer
        return writers


def _place_in(file: TextIO) -> int:
    """Not its size, as a second job may have emptied it, nor ``tell``, which is for one thread. Writers all flush."""
    return os.lseek(file.fileno(), 0, os.SEEK_CUR)
