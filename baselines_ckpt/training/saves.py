"""The files of a run: its last save, its snapshots, and the earlier saves that it has set aside."""

from __future__ import annotations

import os
import warnings

from .. import formats
from ..checkpoint import Checkpoint
from ..divergence import diverged
from ..errors import CheckpointError, CheckpointWarning, Unreachable, abridged, warn
from ..formats.tf_checkpoint import INDEX
from ..live import Adapter
from ..run_record import recorded_run
from ..snapshots import Snapshot, Snapshots
from ..storage import atomic, background, files
from .rules import Ending, Fate, Found, fate_of
from .settings import Settings

_SNAPSHOTS = ".snapshots"
#: The key under which a run's save names the arrays that held an infinity from the start.
INFINITE = "infinite_by_design"


class Saves:
    """Only rank 0 uses one of these."""

    def __init__(self, run: Settings, save_path: str, stock_format: str) -> None:
        self.destination = formats.destination(save_path, run.save_format, stock_format)
        formats.check_writable(self.destination)
        self._places = _places(save_path, self.destination)
        # The format can decide the name, and may have changed since the run began.
        stems = [_stem(place.path) for place in self._places]
        self.stem = next((stem for stem in stems if files.is_folder(stem + _SNAPSHOTS)), stems[0])
        self.snapshots = Snapshots(
            self.stem + _SNAPSHOTS,
            run.keep_last,
            run.keep_best,
            format=self.destination.format,
            policy_only=run.policy_only,
        )
        self.found: list[Found] = []
        self._snapshots_are_ours = False

    def survey(self) -> dict[str, Checkpoint]:
        """Fill ``found`` with the last saves, and the snapshots back to the newest whole one. Return what was read."""
        background.wait_for(self.stem)
        examined = [_examine(place) for place in self._places if _is_there(place)]
        for snapshot in reversed(self.snapshots):
            format = "ckpt" if snapshot.path.endswith(".ckpt") else "joblib"  # any single file reads alike
            found, weights = _examine(formats.Destination(snapshot.path, format))
            examined.append((found._replace(is_snapshot=True), weights))
            if found.flaw is None:
                break
        self.found = [found for found, _ in examined]
        return {found.path: weights for found, weights in examined if weights is not None}

    def add_snapshot(self, model: Adapter, step: int, score: float | None, started: float) -> Snapshot:
        if not self._snapshots_are_ours:
            self._clear_the_way(started)
            self._snapshots_are_ours = True
        return self.snapshots.add(model, step, score)

    def _clear_the_way(self, started: float) -> None:
        """Move out of the reach of pruning the snapshots that the experiment begun at ``started`` did not build on."""
        folder = self.snapshots.folder
        snapshots = [found for found in self.found if found.is_snapshot]
        with atomic.locked(folder):
            if any(found.flaw is None and found.started != started for found in snapshots):
                aside = _free_name(self.stem + ".earlier-{}" + _SNAPSHOTS)
                atomic.rename({folder: aside}, INDEX)
                warn(f"the snapshots of an earlier experiment are now in {aside}")
                return
            for found in snapshots:
                if found.flaw is not None:
                    aside = _free_name(files.join(folder, "passed-over-{}."))
                    members = files.starting_with(found.path)
                    atomic.rename({file: aside + os.path.basename(file) for file in members}, INDEX)
                    warn(f"the snapshot that could not be used is now {aside}{os.path.basename(found.path)}")

    def write_last(self, weights: Checkpoint, meta_graph: bytes | None, ending: Ending) -> bool:
        """Write the run's last save, unless the rule forbids that. Return whether it was written."""
        may_write = self._make_room(weights, ending)
        if may_write:
            formats.store(self.destination, weights, meta_graph)
        return may_write

    def _make_room(self, weights: Checkpoint, ending: Ending) -> bool:
        """Set aside the save that is in the way, if the rule asks for that. Return False if it must stay."""
        target = self.destination
        background.wait_for(target.path)
        if _is_there(target):
            # It is read again, since another job may have written there while this one trained.
            existing, old_weights = _examine(target)
            fate = fate_of(existing, ending)
            if fate is Fate.LEAVE:
                warn(f"nothing was trained or loaded, so {target.path} is left as it is; load it with --load_path")
                return False
            if fate is Fate.SET_ASIDE and old_weights != weights:
                suffix = ".ckpt" if target.path.endswith(".ckpt") else ""
                aside = formats.set_aside(target, _free_name(_stem(target.path) + ".earlier-{}") + suffix)
                warn(f"the save that was at {target.path} is kept as {aside}")
        return True


def _places(save_path: str, destination: formats.Destination) -> list[formats.Destination]:
    """Where a last save would be in each format, the present one first."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CheckpointWarning)  # that a format goes against the name
        others = [formats.destination(save_path, format) for format in formats.WRITABLE]
    others.append(formats.Destination(save_path, "ckpt"))  # as stock's Saver names it
    places = {destination.file: destination}
    for place in others:
        places.setdefault(place.file, place)
    return list(places.values())


def _stem(path: str) -> str:
    return path[: -len(".ckpt")] if path.endswith(".ckpt") else path


def _is_there(place: formats.Destination) -> bool:
    # Data that has lost its index may still be someone's only copy.
    return files.is_file(place.file) or (place.format == "ckpt" and bool(files.starting_with(place.path + ".data-")))


def _examine(place: formats.Destination) -> tuple[Found, Checkpoint | None]:
    try:
        weights = formats.read_exactly(place.file)
    except Unreachable:  # the save may well be sound, and the furthest
        raise
    except CheckpointError as error:
        return Found(place.path, flaw=str(error)), None
    by_design = weights.metadata.get(INFINITE)
    names = diverged(weights, by_design if isinstance(by_design, list) else ())
    if names:
        return Found(place.path, flaw=f"{place.path} holds NaN or Inf in {abridged(names, 2)}"), None
    run = recorded_run(weights)
    if run is None:
        return Found(place.path, weights.step), weights
    trained = weights.metadata.get("untrained") is not True
    return Found(place.path, weights.step, run.id, run.started, trained=trained), weights


def _free_name(pattern: str) -> str:
    """The first of ``pattern``, with a number for its last ``{}``, that no file's name starts with."""
    before, _, after = pattern.rpartition("{}")
    number = 1
    while files.starting_with(f"{before}{number}{after}"):
        number += 1
    return f"{before}{number}{after}"
