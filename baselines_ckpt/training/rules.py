"""Which save a run resumes from, and which it may replace. These functions touch no file.

The rule: a run removes or replaces a trained save only with a better-founded one. That is a finite save of a run that
started from it, or the end of a complete new run.
"""

from __future__ import annotations

import enum
from typing import NamedTuple, Sequence


class Found(NamedTuple):
    """A save that lies at a run's path."""

    path: str
    #: None for a save that no run wrote, such as one of stock Baselines.
    step: int | None = None
    #: The run's id and the time of its first start. The first release recorded neither.
    run_id: str | None = None
    started: float = 0.0
    is_snapshot: bool = False
    #: False only if the save is known to hold the random weights of a new model.
    trained: bool = True
    #: Why it cannot be used, if it is damaged, is from a later release or has diverged.
    flaw: str | None = None


class Ending(NamedTuple):
    """How a run has come to write its last save. Its weights are finite."""

    run_id: str
    step: int
    #: Whether it has trained since this start.
    advanced: bool
    #: Whether it reached its end, as opposed to being stopped.
    complete: bool
    #: The save that it resumed from, or that it loaded whole.
    origin: str | None = None
    #: Whether it began with saved weights, be it only some.
    loaded: bool = False


class Fate(enum.Enum):
    """What becomes of the save that is in the way of a run's last one."""

    REPLACE = enum.auto()
    SET_ASIDE = enum.auto()  # keep it under another name, and then write
    LEAVE = enum.auto()  # write nothing


def save_to_resume(saves: Sequence[Found]) -> Found | None:
    """The furthest whole save of the newest experiment."""
    usable = [save for save in saves if save.trained and save.flaw is None and save.step is not None]
    return max(usable, key=lambda save: (save.started, save.step, not save.is_snapshot), default=None)


def fate_of(existing: Found, ending: Ending) -> Fate:
    if not existing.trained:
        return Fate.REPLACE
    if not ending.advanced and not ending.loaded:
        return Fate.LEAVE
    if existing.flaw is not None:  # it may be ahead of this run, and another release or a repair may read it
        return Fate.SET_ASIDE
    if existing.path == ending.origin:
        return Fate.REPLACE
    if existing.run_id == ending.run_id and existing.step is not None:
        return Fate.REPLACE if existing.step <= ending.step else Fate.SET_ASIDE
    return Fate.REPLACE if ending.complete and ending.advanced else Fate.SET_ASIDE


def start_time(saves: Sequence[Found], now: float) -> float:
    """When a new experiment starts: later than all before it, even if this machine's clock is behind."""
    return max([now, *(save.started + 1 for save in saves)])
