"""What has changed between a saved run and the one that is to resume it: some is refused, and the rest reported."""

from __future__ import annotations

from typing import Mapping

from .. import network
from ..checkpoint import Checkpoint
from ..errors import CheckpointError, abridged, warn
from ..live import Adapter, matching
from ..network import roles
from ..run_record import RunRecord, recorded_run, shown

_REMEDY = "resume with the arguments of the saved run, or choose another --save_path"


class OtherAlgorithm(CheckpointError):
    """The save to resume is from another algorithm."""


def check_algorithm(saved: Checkpoint, now: RunRecord) -> None:
    """A watched loop has none, and any ``learn`` that fits its save may go on from that."""
    before = recorded_run(saved)
    algorithm = None if before and not before.algorithm else saved.algorithm
    if algorithm not in (None, now.algorithm):
        raise OtherAlgorithm(
            f"cannot resume {saved.path}: the algorithm (--alg) was {algorithm} and is now {now.algorithm}; {_REMEDY}"
        )


def check_network(saved: Checkpoint, now: RunRecord, model: Adapter) -> None:
    """The network that was built decides, since an argument may only spell out its default."""
    before = recorded_run(saved)
    misfit = network.difference(saved.metadata, model.metadata()) or _misfit(saved, model)
    changes = _changes(before.network, now.network) if before else []
    if misfit is None and before and _is_custom(saved):  # then only the arguments can tell
        given_twice = {name: value for name, value in before.network.items() if name in now.network}
        if _changes(given_twice, {name: now.network[name] for name in given_twice}):
            misfit = "the save is of another network"
    if misfit is None:
        return
    if before and not changes:
        changes = _changes(_settings(before), _settings(now))
    cause = f"{'; '.join(changes)}, and " if changes else ""
    raise CheckpointError(f"cannot resume {saved.path}: {cause}{misfit}; {_REMEDY}")


def warn_of_changes(saved: Checkpoint, now: RunRecord, format: str) -> None:
    before = recorded_run(saved)
    changes = _changes({"save_format": saved.format}, {"save_format": format})
    if before:
        changes += _changes(_settings(before), _settings(now))
    for change in changes:
        warn(f"resuming although {change}")


def has_no_place(saved: Checkpoint, report: matching.LoadReport) -> list[str]:
    """The weights and statistics that a save of the loaded model would drop."""
    return [name for name in report.unused if not saved.named or roles.role(name) != roles.OPTIMIZER]


def _misfit(saved: Checkpoint, model: Adapter) -> str | None:
    try:
        report = matching.plan(saved, model.slots()).report
    except CheckpointError as error:
        return " ".join(str(error).split("\n")[1:3]).strip().replace("     ", " ") or str(error)
    dropped = has_no_place(saved, report)
    return f"the model has no place for {abridged(dropped, 3)}" if dropped else None


def _is_custom(saved: Checkpoint) -> bool:
    description = saved.metadata.get("network")
    return not isinstance(description, dict) or "head" not in description


def _settings(run: RunRecord) -> dict[str, object]:
    return {"env": run.env, "seed": run.seed, **run.hyperparameters}


def _changes(before: Mapping[str, object], now: Mapping[str, object]) -> list[str]:
    def value(arguments: Mapping[str, object], name: str) -> str:
        return shown(arguments[name]) if name in arguments else "not given"

    changed = [name for name in {**before, **now} if before.get(name) != now.get(name)]
    return [f"{name} was {value(before, name)} and is now {value(now, name)}" for name in changed]
