"""Saved names against wanted names: the plan for a load, or the error that explains the mismatch.

Nothing here touches a model, so a load that is refused has changed nothing.
"""

from __future__ import annotations

import difflib
from typing import Collection, Mapping, NamedTuple, Sequence

import numpy as np

from ..checkpoint import Checkpoint, plain_name
from ..errors import CheckpointError, abridged
from ..network.roles import NORMALISATION, OPTIMIZER, POLICY, original_of, role

_LISTED = 8  # names of each kind in a message


class Slot(NamedTuple):
    """A place in a model for one array. A load may leave an optional one as it is, with a warning."""

    shape: tuple[int, ...]
    dtype: np.dtype
    trainable: bool = True
    optional: bool = False


class LoadReport(NamedTuple):
    """The model's variables that a load set and left alone, and the saved arrays that had no place in it."""

    restored: tuple[str, ...]
    skipped: tuple[str, ...]
    unused: tuple[str, ...]


class Plan(NamedTuple):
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
    warnings = []
    wanted = slots if only is None else _subset(slots, only)
    if not weights.named:
        weights = _named_by_position(weights, slots, wanted)
    if rename:
        weights = renamed(weights, rename)

    required = [name for name, slot in wanted.items() if not slot.optional and role(name) == POLICY]
    if required and not any(name in weights for name in required):
        moves = [move for move, mended in _scope_moves(weights, required).items() if mended == len(required)]
        if len(moves) == 1:
            weights = renamed(weights, dict(moves))
            warnings.append("loaded the save's scope {!r} into the model's scope {!r}".format(*moves[0]))

    values = {name: weights[name] for name in wanted if name in weights}
    unused = [name for name in weights if name not in values]
    missing = [name for name in required if name not in values]
    misfits = [name for name, array in values.items() if not fits(array, wanted[name])]
    if missing or misfits or not values:
        raise CheckpointError(_explain(weights, wanted, missing, misfits, unused))

    absent = [name for name in wanted if name not in values]
    for name in absent:
        # A target network that the save lacks starts from the loaded policy, as it does in a new model.
        original = original_of(name) if role(name) == OPTIMIZER else None
        if original in values and fits(values[original], wanted[name]):
            values[name] = values[original]
    for name, array in values.items():
        values[name] = array.astype(wanted[name].dtype, copy=False).reshape(wanted[name].shape)

    warnings += _warnings([name for name in absent if name not in values], [] if only is not None else unused)
    skipped = tuple(name for name in slots if name not in values)
    return Plan(values, LoadReport(tuple(values), skipped, tuple(unused)), warnings)


def renamed(weights: Checkpoint, rename: Mapping[str, str]) -> Checkpoint:
    """Give whole names or leading scopes new names. The longest match wins; ``""`` is the outermost scope."""
    rules = sorted(((_bare(old), _bare(new)) for old, new in rename.items()), key=lambda rule: -len(rule[0]))
    for old, _ in rules:
        if not any(_within(name, old) for name in weights):
            raise CheckpointError(f"cannot rename {old!r}: no saved name is or starts with it{_near(old, weights)}")
    arrays = {}
    for name, array in weights.items():
        moved = next((_moved(name, old, new) for old, new in rules if _within(name, old)), name)
        if moved in arrays:
            raise CheckpointError(f"renaming would give two arrays the name {moved!r}; rename the other one too")
        arrays[moved] = array
    return weights.replace(arrays)


def _bare(scope: str) -> str:
    return plain_name(scope).rstrip("/.")


def _within(name: str, scope: str) -> bool:
    return not scope or name == scope or name.startswith((scope + "/", scope + "."))


def _moved(name: str, old: str, new: str) -> str:
    if not old:
        return f"{new}/{name}" if new else name
    return new + name[len(old) :] if new else name[len(old) + 1 :]


def _subset(slots: Mapping[str, Slot], only: str | Sequence[str]) -> dict[str, Slot]:
    scopes = [_bare(scope) for scope in ([only] if isinstance(only, str) else only)]
    for scope in scopes:
        if not any(_within(name, scope) for name in slots):
            raise CheckpointError(
                f"cannot load only {scope!r}: the model has no such name or scope{_near(scope, slots)}"
            )
    return {name: slot for name, slot in slots.items() if any(_within(name, scope) for scope in scopes)}


def fits(array: np.ndarray, slot: Slot) -> bool:
    """Byte order and axes of size 1 do not change the numbers, so they may differ."""
    return (array.dtype == slot.dtype or array.dtype.name == slot.dtype.name) and (
        array.shape == slot.shape or [n for n in array.shape if n != 1] == [n for n in slot.shape if n != 1]
    )


def _named_by_position(weights: Checkpoint, slots: Mapping[str, Slot], wanted: Mapping[str, Slot]) -> Checkpoint:
    trainable = [name for name, slot in slots.items() if slot.trainable]
    orders = [list(slots), trainable, [name for name in trainable if role(name) != NORMALISATION], list(wanted)]
    orders = [order for order in orders if len(order) == len(weights)]
    if not orders:
        raise CheckpointError(
            f"{weights.path or 'the save'} is a list of {len(weights)} unnamed arrays, but the model has "
            f"{len(slots)} variables, {len(trainable)} of them trainable; build the network that was saved"
        )
    best = max(orders, key=lambda order: sum(fits(a, slots[name]) for name, a in zip(order, weights.values())))
    return weights.replace(dict(zip(best, weights.values())))


def _scope_moves(weights: Checkpoint, missing: Sequence[str]) -> dict[tuple[str, str], int]:
    """Each change of scope that would supply the first missing name, and how many of them it supplies."""
    moves = {}
    for saved in weights:
        old, new = saved.split("/"), missing[0].split("/")
        if old[-1] == new[-1] and role(saved) == POLICY:
            while old and new and old[-1] == new[-1]:
                del old[-1], new[-1]
            source, target = "/".join(old), "/".join(new)
            moves[source, target] = sum(
                _within(name, target) and _moved(name, target, source) in weights for name in missing
            )
    return moves


def _warnings(absent: Sequence[str], unused: Sequence[str]) -> list[str]:
    # No path in these, so that Python shows each once however many snapshots are swapped in.
    cases = [
        (absent, OPTIMIZER, "the save has no optimizer state for {}, which keep their values; acting is not affected"),
        (absent, NORMALISATION, "the model normalises but the save has no statistics for {}; the policy may act badly"),
        (absent, POLICY, "the save has no values for {}, which the model did not create; they keep theirs"),
        (
            unused,
            NORMALISATION,
            "the save is normalised ({}) but this model or its env is not; the policy may act badly",
        ),
        (
            unused,
            POLICY,
            "the model has no place for the saved weights {}; check that it is the network that was saved",
        ),
    ]
    found = (([name for name in names if role(name) == kind], text) for names, kind, text in cases)
    return [text.format(abridged([repr(name) for name in names], 3)) for names, text in found if names]


def _explain(
    weights: Checkpoint, wanted: Mapping[str, Slot], missing: list[str], misfits: list[str], unused: list[str]
) -> str:
    def form(item: np.ndarray | Slot) -> str:
        return f"{item.dtype.name}{list(item.shape)}"

    # Optimizer slots only repeat the fault of the variable that they belong to.
    misfits = [name for name in misfits if role(name) != OPTIMIZER] or misfits
    unused = [name for name in unused if role(name) != OPTIMIZER]
    lines = [f"{weights.path or 'the save'} does not fit the model, which is unchanged"]
    for heading, names, detail in [
        ("missing from the save", missing, lambda name: f" {form(wanted[name])}{_near(name, unused)}"),
        (
            "wrong shape or dtype",
            misfits,
            lambda name: f" is {form(weights[name])}, the model has {form(wanted[name])}",
        ),
        ("unused by the model", unused, lambda name: f" {form(weights[name])}"),
    ]:
        if names:
            shown = [repr(name) + (detail(name) if position < _LISTED else "") for position, name in enumerate(names)]
            lines += [f"  {heading}:", "    " + abridged(shown, _LISTED, "\n    ")]

    lines.append("  to mend it, build the network that was saved")
    moves = _scope_moves(weights.replace({name: weights[name] for name in unused}), missing) if missing else {}
    if moves:
        old, new = max(moves, key=moves.__getitem__)
        lines.append(f"  or pass rename={{{old!r}: {new!r}}} (--load_rename={old}={new})")
    elif missing and unused:
        lines.append("  or pass rename={SAVED: WANTED} (--load_rename=SAVED=WANTED)")
    lines.append("  or load a part with only=[SCOPE, ...] (--load_only=SCOPE)")
    return "\n".join(lines)


def _near(name: str, names: Collection[str]) -> str:
    close = difflib.get_close_matches(name, list(names), n=1)
    return f" (nearest: {close[0]!r})" if close else ""
