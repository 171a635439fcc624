"""Put into a model, its algorithm and its logs what a run starts from."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from ..errors import CheckpointError, warn
from ..live import Adapter, matching, transfer
from ..storage import files
from . import changes, generators, logs, ranks, side_files
from .learner import Learner, State, arrays_of_state
from .starting import Load, Start


class Resumption:
    """The logs are put back at once, before anything is written to them."""

    def __init__(self, start: Start, load: Load | None, logger: logs.OpenLogs | None) -> None:
        self._start, self._load = start, load
        #: The save that the run has resumed from, or has loaded whole.
        self.origin = start.resumed.path if start.resumed else None
        #: What the resumed save records besides its weights.
        self.state = recorded_state(start)
        if start.resumed and logger and ranks.is_root():
            with _or_warning("its logs"):
                if self.state.get("logs"):
                    logs.restore(logger, self.state["logs"], start.record.id, start.step)
                else:
                    logs.restore_all(logger)

    def load_weights(self, model: Adapter, save_format: str | None) -> None:
        """``save_format`` is known to rank 0 alone, which then warns of what has changed."""
        weights, load, record = self._start.weights, self._load, self._start.record
        if weights is None:
            return
        if load and self._start.resumed is None:
            report = load_as_asked(model, self._start, load)
            if weights.path and load.only is None and not changes.has_no_place(weights, report):
                self.origin = files.absolute(weights.path)
            return
        changes.check_network(weights, record, model)
        if save_format:
            changes.warn_of_changes(weights, record, save_format)
        transfer.load(model, weights)

    def restore(self, learner: Learner, stem: str) -> list[float]:
        """All but the weights. Return the returns of the last episodes."""
        saved, weights, returns = self.state, self._start.weights, []
        assert weights is not None
        with _or_warning("the rest of its state"):
            returns = [float(value) for value in saved.get("returns", [])]
            learner.restore(State(dict(saved.get("algorithm", {})), arrays_of_state(weights)))
            if ranks.rank() < len(saved.get("generators", [])):
                generators.restore(saved["generators"][ranks.rank()])
        buffer = learner.replay_buffer()
        if buffer is not None:
            side_files.read_buffer(stem, buffer, self._start.record.id, self._start.step)
        return returns


def recorded_state(start: Start) -> dict[str, Any]:
    state = start.weights.metadata.get("resume") if start.resumed and start.weights is not None else None
    return state if isinstance(state, dict) else {}


def announcement(start: Start) -> str:
    assert start.resumed is not None
    total = start.record.total_timesteps
    return f"Resuming from {start.resumed.path} at step {start.step}" + f" of {total}" * bool(total)


def load_as_asked(model: Adapter, start: Start, load: Load | None) -> matching.LoadReport:
    weights = start.weights
    assert weights is not None
    if load is None or start.resumed is not None:
        return transfer.load(model, weights)
    if start.statistics is not None:
        slots = model.slots()
        if "ob_rms/mean" not in slots:
            raise CheckpointError("--normalize has no place to go, as the program's env has no VecNormalize")
        if not weights.named:
            others = {name: slot for name, slot in slots.items() if name not in start.statistics}
            weights = weights.replace(matching.plan(weights, others).values)
        weights = weights.replace({**weights, **start.statistics})
    return transfer.load(model, weights, rename=load.rename, only=load.only)


@contextlib.contextmanager
def _or_warning(what: str) -> Iterator[None]:
    """The weights are what matters. Whatever else a save records wrongly costs only itself."""
    try:
        yield
    except (CheckpointError, OSError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        warn(f"the run resumes without {what}, which could not be restored ({error!r})")
