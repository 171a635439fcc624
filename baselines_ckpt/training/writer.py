"""Write the copies that a run makes: periodic saves behind its back, and last ones wherever they can go."""

from __future__ import annotations

import collections
import concurrent.futures
import threading
import time
from concurrent.futures import Future
from typing import Callable

from .. import formats
from ..errors import CheckpointError, warn
from ..run_record import RunRecord
from ..snapshots import Snapshot
from ..storage import background, rescue
from . import logs
from .copies import Copy
from .rules import Ending
from .saves import Saves
from .status import Superseded

_MOST_UNDER_WAY = 2
_SECONDS_OF_PATIENCE = 5


class Writer:
    """Only rank 0 uses one of these. The copies that it is given are finite."""

    def __init__(self, saves: Saves, record: RunRecord, logger: logs.OpenLogs | None, resumed: str | None) -> None:
        self.saves, self._record, self._logger = saves, record, logger
        #: Raises if the run may no longer write. It is called just before each save.
        self.check: Callable[[], None] = lambda: None
        #: The newest save that has landed, and when that was.
        self.last_good_save = resumed
        self.saved_at: float | None = None
        #: The step of the last save, if this start has written one.
        self.last_step: int | None = None
        self._under_way: collections.deque[tuple[int, Future[Snapshot]]] = collections.deque()
        self._is_stalled = False
        self._unsent = rescue.Unsent(saves.destination.path)
        self._writing_last, self._copying_logs = threading.Lock(), threading.Lock()

    def add_snapshot(self, copy: Copy, score: float | None) -> None:
        if not self._has_room(copy.step):
            return

        def write() -> Snapshot:
            self.check()
            self._add_logs(copy)
            return self.saves.add_snapshot(copy, copy.step, score, self._record.started)

        self._under_way.append((copy.step, background.submit(self.saves.snapshots.folder, lambda buffer: write)))

    def _has_room(self, step: int) -> bool:
        """Training waits a moment for a store that is behind, but only once for one that does not answer."""
        if len(self._under_way) == _MOST_UNDER_WAY and not self._is_stalled:
            concurrent.futures.wait([self._under_way[0][1]], _SECONDS_OF_PATIENCE)
            self.note_landed()
            if len(self._under_way) == _MOST_UNDER_WAY:
                self._is_stalled = True
                folder = self.saves.snapshots.folder
                warn(f"{folder} is slow to answer, so from step {step} periodic saves are left out while it is busy")
        return len(self._under_way) < _MOST_UNDER_WAY

    def note_landed(self, wait: bool = False) -> None:
        while self._under_way and (wait or self._under_way[0][1].done()):
            step, future = self._under_way.popleft()
            try:
                path = future.result().path
                if self.last_step is None:
                    self._has_landed(path)
                self._is_stalled = self._is_stalled and bool(self._under_way)
            except Superseded:
                pass
            except CheckpointError as error:
                # A disk that is full now may not be later, and stopping would lose the updates for certain.
                warn(f"training goes on without a save at step {step}: {error}")

    def write_last(self, copy: Copy, ending: Ending, is_final: bool = True) -> None:
        """From any thread. A save that is not final never follows one of the same step or a later one."""
        if not is_final and self._has_last_save_of(copy.step):
            return
        self._add_logs(copy)
        destination, graph = self.saves.destination, copy.meta_graph(False)

        def store_at(path: str) -> str:
            return formats.store(destination._replace(path=path), copy.weights, graph)

        with self._unsent.until_written(store_at, copy.step), self._writing_last:
            if is_final or not self._has_last_save_of(copy.step):
                self.check()
                if self.saves.write_last(copy.weights, graph, ending):
                    self.last_step = copy.step
                    self._has_landed(destination.path)

    def _has_last_save_of(self, step: int) -> bool:
        return self.last_step is not None and self.last_step >= step

    def _has_landed(self, path: str) -> None:
        self.last_good_save, self.saved_at = path, round(time.time(), 3)

    def _add_logs(self, copy: Copy) -> None:
        with self._copying_logs:
            if self._logger is None or copy.log_mark is None:
                return
            mark, copy.log_mark = copy.log_mark, None
            try:
                copy.weights.metadata["resume"]["logs"] = logs.keep(self._logger, self._record.id, mark)
            except (CheckpointError, OSError) as error:
                warn(f"a resume from step {copy.step} will lack the newest logs: {error}")
