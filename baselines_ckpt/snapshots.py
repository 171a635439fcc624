"""A folder of numbered saves.

A snapshot's name holds its step and its score, so the folder is its own index: there is no second file to fall out of
step with it, and listing opens nothing.
"""

from __future__ import annotations

import contextlib
import math
import operator
import os
import re
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from . import formats, live
from .checkpoint import Checkpoint, PathLike
from .errors import CheckpointError
from .formats import ckpt, locate
from .live import transfer
from .network import roles
from .storage import atomic

_NAME = re.compile(
    r"(?P<save>snapshot-(?P<step>\d{12,})(_score=(?P<score>-?(inf|\d+(\.\d+)?(e[+-]\d+)?)))?"
    r"(\.joblib|\.safetensors|\.pt|(?P<ckpt>\.ckpt)))(?(ckpt)(?P<member>\.index|\.meta|\.data-00000-of-0000[12]))"
)


class Snapshot(NamedTuple):
    """One save in the folder. It can be passed wherever a path can."""

    step: int
    score: float | None
    path: str

    def __fspath__(self) -> str:
        return self.path


def ranked(snapshots: Sequence[Snapshot], mode: str) -> list[Snapshot]:
    """Those that have a score, best first. Of equal scores, the later step wins."""
    sign = 1 if mode == "max" else -1
    scored = [snapshot for snapshot in snapshots if snapshot.score is not None]
    return sorted(scored, key=lambda snapshot: (sign * (snapshot.score or 0), snapshot.step), reverse=True)


def survivors(snapshots: Sequence[Snapshot], keep_last: int | None, keep_best: int | None, mode: str) -> set[Snapshot]:
    """Which of these, oldest first, to keep. The newest always stays, so that a run can resume."""
    if keep_last is None and keep_best is None:
        return set(snapshots)
    return {*snapshots[-(keep_last or 1) :], *ranked(snapshots, mode)[: keep_best or 0]}


class Snapshots:
    """Keep a policy every so often, and find the newest or the best later.

    >>> snapshots = Snapshots("opponents", keep_last=10, keep_best=3)
    >>> snapshots.add(model, step=1000, score=21.0)
    >>> model.load(snapshots.best())

    With neither limit, all are kept. A snapshot whose score is None or NaN is never among the best.
    Iteration goes from the lowest step, and ``snapshots[step]`` is the one at that step.
    """

    def __init__(
        self,
        folder: PathLike,
        keep_last: int | None = None,
        keep_best: int | None = None,
        *,
        mode: str = "max",
        format: str | None = None,
        policy_only: bool = True,
    ) -> None:
        if mode not in ("min", "max"):
            raise CheckpointError(f"unknown mode {mode!r}; choose min or max")
        self.folder = os.path.abspath(locate.expanded(folder))
        self._keep_last = None if keep_last is None else _whole("keep_last", keep_last)
        self._keep_best = None if keep_best is None else _whole("keep_best", keep_best)
        self._mode, self._format, self._policy_only = mode, formats.known_format(format), policy_only

    def add(self, model: Any, step: int, score: float | None = None, *, policy: str | None = None) -> Snapshot:
        """Save a model or weights in memory, in place of any snapshot at this step. Then delete what is not kept."""
        step, score = _whole("step", step), _score(score)
        adapter = None if isinstance(model, Mapping) else live.adapt(model, policy)
        name = os.path.join(self.folder, f"snapshot-{step:012d}" + ("" if score is None else f"_score={score!r}"))
        format = formats.chosen_format(name, self._format) or (adapter.default_format if adapter else "joblib")
        target = formats.Destination(name + formats.WRITABLE[format], format)
        added, metadata = Snapshot(step, score, target.path), {"step": step, "score": score}
        with atomic.locked(os.path.join(self.folder, "snapshots")):
            if adapter:
                transfer.store(adapter, target, self._policy_only, metadata)
            else:
                weights = Checkpoint(model, {**getattr(model, "metadata", {}), **metadata})
                formats.store(target, roles.policy_part(weights) if self._policy_only and weights.named else weights)
            self._prune(added)
        return added

    def latest(self) -> Snapshot | None:
        """The snapshot with the highest step, or None if there is none."""
        return next(reversed(self), None)

    def best(self) -> Snapshot | None:
        """The snapshot with the best score, or None if none has a score."""
        return next(iter(ranked(self._listed(), self._mode)), None)

    def __iter__(self) -> Iterator[Snapshot]:
        return iter(self._listed())

    def __reversed__(self) -> Iterator[Snapshot]:
        return reversed(self._listed())

    def __len__(self) -> int:
        return len(self._listed())

    def __contains__(self, step: object) -> bool:
        return any(step in (snapshot.step, snapshot) for snapshot in self)

    def __getitem__(self, step: int) -> Snapshot:
        return {snapshot.step: snapshot for snapshot in self}[step]

    def _names(self) -> list[str]:
        try:
            return os.listdir(self.folder)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise CheckpointError(f"cannot list {self.folder}: {error.strerror}; name a folder") from error

    def _listed(self) -> list[Snapshot]:
        by_step: dict[int, list[Snapshot]] = {}
        for found in filter(None, map(_NAME.fullmatch, self._names())):
            if found["member"] in (None, ckpt.INDEX):
                step, score = int(found["step"]), float(found["score"]) if found["score"] else None
                by_step.setdefault(step, []).append(Snapshot(step, score, self.folder + os.sep + found["save"]))
        # A step has two saves only for the moment in which one replaces the other, or after a kill in that moment.
        return [max(saves, key=_written) if saves[1:] else saves[0] for _, saves in sorted(by_step.items())]

    def _prune(self, added: Snapshot) -> None:
        """Delete the saves that are not kept, and what killed writers left. Only our own names are touched."""
        snapshots = [added if snapshot.step == added.step else snapshot for snapshot in self._listed()]
        kept = {added, *survivors(snapshots, self._keep_last, self._keep_best, self._mode)}
        kept_names = {os.path.basename(snapshot.path) for snapshot in kept}
        # Indexes go first, so that a checkpoint stops being listed before it stops being whole.
        for name in sorted(self._names(), key=lambda name: not name.endswith(ckpt.INDEX)):
            leftover = atomic.LEFTOVER.fullmatch(name)
            found = _NAME.fullmatch(leftover["name"] if leftover else name)
            if found and (leftover or found["save"] not in kept_names):
                atomic.discard(os.path.join(self.folder, name))


def _written(snapshot: Snapshot) -> int:
    with contextlib.suppress(FileNotFoundError):
        return os.stat(snapshot.path + (ckpt.INDEX if snapshot.path.endswith(".ckpt") else "")).st_mtime_ns
    return 0


def _score(value: Any) -> float | None:
    try:
        return None if value is None or math.isnan(value) else float(value)
    except TypeError as error:
        raise CheckpointError(f"the score is {value!r}; pass a number or None") from error


def _whole(name: str, value: Any) -> int:
    with contextlib.suppress(TypeError):
        number = int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
        if number >= 0:
            return number
    raise CheckpointError(f"{name} is {value!r}; pass a whole number that is not negative")
