"""Where a run starts: afresh, from ``load_path``, or where it stopped. Only rank 0 finds that out."""

from __future__ import annotations

import dataclasses
import time
import uuid
from typing import Mapping, NamedTuple, Sequence

from .. import formats
from ..checkpoint import Checkpoint, PathLike
from ..errors import CheckpointError, abridged, warn
from ..run_record import RunRecord, recorded_run
from . import changes, rules
from .rules import Found
from .saves import Saves
from .settings import Settings


class Load(NamedTuple):
    """The weights that a new run starts from, with the options of ``load``."""

    source: PathLike | Checkpoint
    rename: Mapping[str, str] | None = None
    only: Sequence[str] | None = None
    #: A file with the statistics of observations, if the save keeps them apart.
    normalize: str | None = None

    @classmethod
    def of(cls, run: Settings) -> Load | None:
        return None if run.load_path is None else cls(run.load_path, normalize=run.normalize)


class Start(NamedTuple):
    record: RunRecord
    weights: Checkpoint | None = None
    #: The save that ``weights`` are from, if the run resumes.
    resumed: Found | None = None
    statistics: Checkpoint | None = None

    @property
    def step(self) -> int:
        return (self.resumed.step or 0) if self.resumed else 0


def find_start(run: Settings, saves: Saves | None, record: RunRecord, load: Load | None) -> Start:
    """``record`` describes the run as it is now called for, and gets its identity here."""
    if saves is None:
        return _new_experiment(record, load, [])
    readable = saves.survey()
    earlier = [save for save in saves.found if run._prelude is None or save.run_id != run._prelude]
    if not run.resume:
        latest = next((save for save in earlier if save.is_snapshot), None)
        if run.save_every and latest:
            raise CheckpointError(f"{latest.path} is from an earlier run; add --resume, or choose another --save_path")
        return _new_experiment(record, load, saves.found)

    found = rules.save_to_resume(earlier)
    if found is None:
        _refuse_to_start_over(earlier, load)
        return _new_experiment(record, load, saves.found)
    for other in saves.found:
        if other.flaw is not None:
            warn(f"cannot resume from this save: {other.flaw}")
    weights = readable[found.path]
    before = recorded_run(weights)
    load_path = before.load_path if before else None
    record = dataclasses.replace(record, id=found.run_id or _new_id(), started=found.started, load_path=load_path)
    changes.check_algorithm(weights, record)
    return Start(record, weights, found)


def _refuse_to_start_over(saves: Sequence[Found], load: Load | None) -> None:
    flaws = [save.flaw for save in saves if save.flaw is not None]
    if flaws:
        raise CheckpointError(
            "cannot resume, as no save can be used:\n  " + abridged(flaws, 3, "\n  ") + "\n"
            "to start afresh, move these saves away or choose another --save_path"
        )
    for save in saves:
        if save.trained and load is None:
            raise CheckpointError(f"{save.path} does not record its step; start from it with --load_path")


def _new_experiment(record: RunRecord, load: Load | None, saves: Sequence[Found]) -> Start:
    record = dataclasses.replace(record, id=_new_id(), started=rules.start_time(saves, time.time()))
    if load is None:
        return Start(record)
    weights = load.source if isinstance(load.source, Mapping) else formats.read(load.source)
    weights = weights if isinstance(weights, Checkpoint) else Checkpoint(weights)
    statistics = None if load.normalize is None else _statistics_in(load.normalize)
    return Start(dataclasses.replace(record, load_path=weights.path), weights, statistics=statistics)


def _statistics_in(path: str) -> Checkpoint:
    saved = formats.read(path)
    if "ob_rms/mean" not in saved:
        raise CheckpointError(f"{path} holds no statistics of observations; give --normalize a file like obs_rms.pkl")
    return Checkpoint({name: saved[name] for name in saved if name.startswith(("ob_rms/", "ret_rms/"))})


def _new_id() -> str:
    return uuid.uuid4().hex[:12]  # from the system, so that the same seed gives another
