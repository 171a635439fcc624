"""Decide which saved array goes into which slot of a model."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

import numpy as np

from ...checkpoint import Checkpoint
from ...errors import CheckpointError
from ...network.roles import NORMALISATION, OPTIMIZER, POLICY, original_of, role
from . import explanation
from .renaming import ScopeMove, renamed, scope_moves
from .scopes import ScopeSet, plain_scope
from .slots import Slot, fits


class LoadReport(NamedTuple):
    """The model's variables that a load set and left alone, and the saved arrays that had no place in it."""

    restored: tuple[str, ...]
    skipped: tuple[str, ...]
    unused: tuple[str, ...]


class Plan(NamedTuple):
    """The arrays to assign, each with its slot's name, shape and dtype, and what to tell the user."""

    values: dict[str, np.ndarray]
    report: LoadReport
    warnings: list[str]


def plan(
    weights: Checkpoint,
    slots: Mapping[str, Slot],
    rename: Mapping[str, str] | None = None,
    only: str | Sequence[str] | None = None,
) -> Plan:
    """Pair each wanted slot with a saved array of its shape and dtype, or raise."""
    wanted = slots if only is None else _subset(slots, only)
    required = [name for name, slot in wanted.items() if not slot.optional and role(name) == POLICY]
    warnings = []

    # Bring the saved names into the model's terms.
    if not weights.named:
        weights = _named_by_position(weights, slots, wanted)
    if rename:
        weights = renamed(weights, rename)
    move = _move_of_whole_policy(weights, required)
    if move is not None:
        weights = renamed(weights, {move.old: move.new})
        warnings.append(f"loaded the save's scope {move.old!r} into the model's scope {move.new!r}")

    # Pair them with the slots, and refuse what does not fit.
    values = {name: weights[name] for name in wanted if name in weights}
    unused = [name for name in weights if name not in values]
    missing = [name for name in required if name not in values]
    misfits = [name for name, array in values.items() if not fits(array, wanted[name])]
    if missing or misfits or not values:
        raise CheckpointError(explanation.mismatch(weights, wanted, missing, misfits, unused))

    _fill_target_networks(values, wanted)
    for name, array in values.items():
        slot = wanted[name]
        values[name] = array if slot.lazy else array.astype(slot.dtype, copy=False).reshape(slot.shape)

    warnings += explanation.warnings_for_absent([name for name in wanted if name not in values])
    if only is None:
        warnings += explanation.warnings_for_unused(unused)
    skipped = [name for name in slots if name not in values]
    return Plan(values, LoadReport(tuple(values), tuple(skipped), tuple(unused)), warnings)


def _subset(slots: Mapping[str, Slot], only: str | Sequence[str]) -> dict[str, Slot]:
    """The slots within the names or scopes of ``only``, each of which must have some."""
    chosen = ScopeSet(map(plain_scope, [only] if isinstance(only, str) else only))
    chosen.check_each_encloses(slots, "cannot load only {}: the model has no such name or scope")
    return {name: slot for name, slot in slots.items() if chosen.enclosing(name)}


def _named_by_position(weights: Checkpoint, slots: Mapping[str, Slot], wanted: Mapping[str, Slot]) -> Checkpoint:
    """Name an unnamed list after the selection of the model's variables that it was most likely saved from."""
    trainable = [name for name, slot in slots.items() if slot.trainable]
    trainable_without_statistics = [name for name in trainable if role(name) != NORMALISATION]
    selections = [list(slots), trainable, trainable_without_statistics, list(wanted)]
    same_length = [names for names in selections if len(names) == len(weights)]
    if not same_length:
        raise CheckpointError(
            f"{weights.path or 'the save'} is a list of {len(weights)} unnamed arrays, but the model has "
            f"{len(slots)} variables, {len(trainable)} of them trainable; build the network that was saved"
        )

    def arrays_that_fit(names: list[str]) -> int:
        return sum(fits(array, slots[name]) for name, array in zip(names, weights.values()))

    best = max(same_length, key=arrays_that_fit)
    return weights.replace(dict(zip(best, weights.values())))


def _move_of_whole_policy(weights: Checkpoint, required: Sequence[str]) -> ScopeMove | None:
    """If the save has none of the required names, the move of a scope that supplies them all, if just one does."""
    if not required or any(name in weights for name in required):
        return None
    complete = [move for move, supplied in scope_moves(weights, required).items() if supplied == len(required)]
    return complete[0] if len(complete) == 1 else None


def _fill_target_networks(values: dict[str, np.ndarray], wanted: Mapping[str, Slot]) -> None:
    """A target network that the save lacks starts from the loaded policy, as it does in a new model."""
    for name, slot in wanted.items():
        if name in values or role(name) != OPTIMIZER:
            continue
        original = original_of(name)
        if original in values and fits(values[original], slot):
            values[name] = values[original]
