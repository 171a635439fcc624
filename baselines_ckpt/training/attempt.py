"""One start of a run, from the save that it resumes to the one that it ends with.

Every rank of an MPI job has an Attempt and calls it at the same points. Rank 0 alone reads and writes the saves.
"""

from __future__ import annotations

import collections
import contextlib
import statistics
import sys
import time
from concurrent.futures import Future
from typing import Any, Callable, Iterator, NoReturn

from ..errors import CheckpointError, warn
from ..live import Adapter, transfer
from ..run_record import RunRecord
from ..snapshots import Snapshot
from ..storage import files
from . import changes, generators, logs, ranks, side_files
from .learner import Diverged, Learner, ModelInRun, State, arrays_of_state, check_finite
from .rules import Ending
from .run import Run
from .saves import Saves
from .starting import Load, Start, find_start

_SCORED_EPISODES = 100
_SECONDS_BETWEEN_CHECKS = 30  # for NaN, in a run that seldom saves


class Attempt:
    def __init__(
        self, run: Run, record: RunRecord, stock_format: str, load: Load | None, logger: logs.Logger | None
    ) -> None:
        self._run, self._load, self._logger = run, load, logger
        self._saves: Saves | None = None
        self._start = ranks.on_root(lambda: self._find_start(record, stock_format))
        self.record = self._start.record
        self.resumes = self._start.resumed is not None
        self.first_step = self._step = self._start.step
        #: Those of the last episodes, for the caller to extend.
        self.returns: collections.deque[float] = collections.deque(maxlen=_SCORED_EPISODES)
        #: The numbers of the signals that have arrived, for the caller to fill.
        self.signals: list[int] = []
        self._origin = self._last_good_save = self._start.resumed.path if self._start.resumed else None
        self._saved_state = self._read_state()
        #: The snapshots that are being written, oldest first, with their steps. None is a good save until it lands.
        self._under_way: collections.deque[tuple[int, Future[Snapshot]]] = collections.deque()
        self._complete = False
        self._checked_at = time.monotonic()

    @property
    def is_finished(self) -> bool:
        """Whether the resumed save is from the end of this very run. A callback may have ended it early."""
        total = self.record.total_timesteps
        if not self.resumes or not total or self._start.weights is None:
            return False
        return self.first_step >= total or self._start.weights.metadata.get("finished_total") == total

    def metadata(self) -> dict[str, Any]:
        """What any save of the model records, be it the run's or the script's own."""
        metadata: dict[str, Any] = {"algorithm": self.record.algorithm, "step": self._step}
        metadata["run"] = self.record.to_json()
        if self._complete and (self._advanced or not self.resumes):
            metadata["finished_total"] = self.record.total_timesteps
        return metadata

    # The start

    def _find_start(self, record: RunRecord, stock_format: str) -> Start:
        if self._run.save_path is not None:
            self._saves = Saves(self._run, self._run.save_path, stock_format)
        try:
            return find_start(self._run, self._saves, record, self._load)
        except CheckpointError:
            if self._logger and self._run.save_path:  # a refused run must not cost the logs, which are empty by now
                logs.restore_all(self._logger, 0)
            raise

    def _read_state(self) -> dict[str, Any]:
        """What the resumed save records besides its weights. The logs are put back at once."""
        if not self.resumes or self._start.weights is None:
            return {}
        state = self._start.weights.metadata.get("resume")
        state = state if isinstance(state, dict) else {}
        if self._logger and ranks.is_root():
            with _or_warning("its logs"):
                if state.get("logs"):
                    logs.restore(self._logger, state["logs"], self.record.id, self.first_step)
                else:
                    logs.restore_all(self._logger, self.first_step)
        return state

    def load_into(self, model: Adapter) -> None:
        """Give a model that has just been built the weights to start from."""
        weights = self._start.weights
        if weights is None:
            return
        if self._load and not self.resumes:
            report = transfer.load(model, weights, rename=self._load.rename, only=self._load.only)
            if weights.path and self._load.only is None and not changes.has_no_place(weights, report):
                self._origin = files.absolute(weights.path)
            return
        changes.check_network(weights, self.record, model)
        if self._saves:
            changes.warn_of_changes(weights, self.record, self._saves.destination.format)
        transfer.load(model, weights)
        total = self.record.total_timesteps
        _say(f"Resuming from {weights.path} at step {self.first_step}" + (f" of {total}" if total else ""))

    def go_on(self, learner: Learner, step: int) -> None:
        """Restore all but the weights. ``step`` is where the loop starts, which a new batch size can move a little."""
        self.first_step = self._step = step
        saved, weights = self._saved_state, self._start.weights
        if weights is None or self._run.save_path is None:
            return
        with _or_warning("the rest of its state"):
            self.returns.extend(float(value) for value in saved.get("returns", []))
            learner.restore(State(dict(saved.get("algorithm", {})), arrays_of_state(weights)))
            if ranks.rank() < len(saved.get("generators", [])):
                generators.restore(saved["generators"][ranks.rank()])
        buffer = learner.replay_buffer()
        if buffer is not None:
            side_files.read_buffer(self._stem(), buffer, self.record.id, self._start.step)

    # Training

    @property
    def _advanced(self) -> bool:
        return self._step > self.first_step

    def between_updates(self, learner: Learner, step: int) -> None:
        previous, self._step = self._step, step
        if self._run.save_path is None:
            return
        self._note_landed_snapshots(wait=False)
        check_is_due = time.monotonic() - self._checked_at > _SECONDS_BETWEEN_CHECKS
        signal_number, any_check_is_due = ranks.highest(self.signals[0] if self.signals else 0, check_is_due)
        if self._snapshot_is_due(previous):
            self._save(learner, self._add_snapshot)
        elif any_check_is_due:
            self._checked_at = time.monotonic()
            self._on_root(lambda: check_finite(learner.adapter().get(policy_only=True)))
        if signal_number:
            self.stop(learner, signal_number)

    def stop(self, learner: Learner, signal_number: int) -> NoReturn:
        """Save what was trained, and exit as a shell reports that signal."""
        if self._advanced:
            self._save(learner, self._write_last)
            _say(f"Stopped at step {self._step}; saved to {self._last_good_save}")
            buffer = learner.replay_buffer()
            if buffer is not None:
                side_files.write_buffer(self._stem(), buffer, self.record.id, self._step)
        ranks.wait_for_all()  # mpiexec kills the others as soon as one exits
        sys.exit(128 + signal_number)

    def finish(self, learner: Learner, step: int) -> None:
        previous, self._step, self._complete = self._step, step, True
        if self._run.save_path is None:
            return
        resumed = self._start.resumed
        if resumed and not resumed.is_snapshot and not self._advanced:
            _say(f"The run is finished, and {resumed.path} is left as it is")
        else:
            self._save(learner, self._write_last)
            if self._snapshot_is_due(previous):
                self._save(learner, self._add_snapshot)
                self._note_landed_snapshots(wait=True)
            if self._advanced and learner.replay_buffer() is not None:
                side_files.discard_buffer(self._stem(), self.record.id)
        (signal_number,) = ranks.highest(self.signals[0] if self.signals else 0)
        if signal_number:
            sys.exit(128 + signal_number)

    def report_failure(self, error: Exception) -> None:
        self._note_landed_snapshots(wait=True)
        if not isinstance(error, Diverged) and self._advanced and self._saves and self._last_good_save:
            print(f"The run has failed; its last good save is {self._last_good_save}", file=sys.stderr)

    # Saving

    def _snapshot_is_due(self, previous_step: int) -> bool:
        every = self._run.save_every
        return every is not None and self._step // every > previous_step // every

    def _stem(self) -> str:
        return ranks.on_root(lambda: self._saves.stem if self._saves else "")

    def _save(self, learner: Learner, write: Callable[[Saves, Adapter], None]) -> None:
        self._checked_at = time.monotonic()
        all_generators = ranks.from_each(generators.state())

        def on_root() -> None:
            assert self._saves is not None
            if self.resumes and not self._advanced and self._start.weights is not None:
                arrays, resume = arrays_of_state(self._start.weights), self._saved_state
            else:
                state = learner.state()
                arrays = state.arrays
                resume = {"algorithm": state.values, "returns": list(self.returns), "generators": all_generators}
            write(self._saves, ModelInRun(learner.adapter(), arrays, lambda: self._metadata_of_save(resume)))

        self._on_root(on_root)

    def _metadata_of_save(self, resume: dict[str, Any]) -> dict[str, Any]:
        """It is asked for once the weights are known to be finite, so the logs of a diverged run are not kept."""
        if not self._advanced and not self.resumes:
            return {**self.metadata(), "untrained": self._start.weights is None}
        if self._logger and self._advanced:
            try:
                resume["logs"] = logs.keep(self._logger, self.record.id)
            except (CheckpointError, OSError) as error:
                warn(f"a resume from step {self._step} will start new logs: {error}")
        return {**self.metadata(), "resume": resume}

    def _on_root(self, action: Callable[[], None]) -> None:
        try:
            ranks.on_root(action)
        except Diverged as error:
            self._note_landed_snapshots(wait=True)
            kept = f"the last good save is {self._last_good_save}" if self._last_good_save else "it has no good save"
            raise Diverged(f"the run has diverged by step {self._step}, with {error}; {kept}") from None

    def _add_snapshot(self, saves: Saves, model: Adapter) -> None:
        score = statistics.mean(self.returns) if self.returns else None
        try:
            self._under_way.append((self._step, saves.add_snapshot(model, self._step, score, self.record.started)))
        except Diverged:
            raise
        except CheckpointError as error:
            _warn_of_missing_snapshot(self._step, error)

    def _note_landed_snapshots(self, wait: bool) -> None:
        while self._under_way and (wait or self._under_way[0][1].done()):
            step, future = self._under_way.popleft()
            try:
                self._last_good_save = future.result().path
            except CheckpointError as error:
                _warn_of_missing_snapshot(step, error)

    def _write_last(self, saves: Saves, model: Adapter) -> None:
        self._note_landed_snapshots(wait=True)
        loaded = self._start.weights is not None
        ending = Ending(self.record.id, self._step, self._advanced, self._complete, self._origin, loaded)
        if saves.write_last(model, self._run.policy_only, ending):
            self._last_good_save = saves.destination.path


def _warn_of_missing_snapshot(step: int, error: CheckpointError) -> None:
    # A disk that is full now may not be later, and stopping would lose the updates for certain.
    warn(f"training goes on without a save at step {step}: {error}")


@contextlib.contextmanager
def _or_warning(what: str) -> Iterator[None]:
    """The weights are what matters. Whatever else a save records wrongly costs only itself."""
    try:
        yield
    except (CheckpointError, OSError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        warn(f"the run resumes without {what}, which could not be restored ({error!r})")


def _say(message: str) -> None:
    if ranks.is_root():
        print(message, flush=True)
