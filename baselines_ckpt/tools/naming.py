"""Give an unnamed list the names of another save of the same network."""

from __future__ import annotations

from typing import Iterator

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from ..live.matching import Slot, fits
from ..network.roles import OPTIMIZER, POLICY, original_of, role


def named_like(weights: Checkpoint, like: Checkpoint) -> Checkpoint:
    """By position if ``like`` still has its variables in the order of their creation, and otherwise by shape."""
    if not like.named:
        raise CheckpointError(f"{like.path} has no names either; give --like a save that has")
    slots = {name: Slot(array.shape, array.dtype) for name, array in like.items()}
    arrays = list(weights.values())
    ambiguous: list[list[str]] = []
    for names in _selections(like):
        if len(names) != len(arrays):
            continue
        if _keeps_order(like) and all(fits(array, slots[name]) for name, array in zip(names, arrays)):
            return weights.replace(dict(zip(names, arrays)))
        choices = [[name for name in names if fits(array, slots[name])] for array in arrays]
        if not all(choices) or set().union(*choices) != set(names):
            continue
        ambiguous = [choice for choice in choices if len(choice) > 1]
        if not ambiguous:
            return weights.replace({choice[0]: array for choice, array in zip(choices, arrays)})
    if ambiguous:
        one, other = ambiguous[0][:2]
        raise CheckpointError(
            f"the names are ambiguous: {one!r} and {other!r} have one shape, and the order of "
            f"{like.path} does not tell them apart; give --like a joblib save of the same network"
        )
    raise CheckpointError(
        f"the {len(weights)} arrays of {weights.path} match neither all of {like.path} nor its trainable part; "
        "give --like a save of the same network"
    )


def _selections(like: Checkpoint) -> Iterator[list[str]]:
    """What a list may have been saved from: all variables, or the trainable ones, with or without target networks."""
    yield list(like)
    networks = [name for name in like if role(name) != OPTIMIZER or original_of(name)]
    yield networks
    yield [name for name in networks if role(name) != OPTIMIZER]
    trainable = [name for name in networks if like[name].ndim and role(original_of(name) or name) == POLICY]
    yield trainable
    yield [name for name in trainable if role(name) == POLICY]


def _keeps_order(like: Checkpoint) -> bool:
    ours = (like.writer or "").startswith("baselines_ckpt")
    sorted_by_its_writer = like.format in ("ckpt", "safetensors") and not ours
    return not sorted_by_its_writer and list(like) != sorted(like)
