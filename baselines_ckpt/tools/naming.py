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
    ambiguous = None
    for names in (names for names in _selections(like) if len(names) == len(weights)):
        if _keeps_order(like) and all(fits(array, slots[name]) for name, array in zip(names, weights.values())):
            return weights.replace(dict(zip(names, weights.values())))
        choices = [[name for name in names if fits(array, slots[name])] for array in weights.values()]
        if all(choices) and len({name for choice in choices for name in choice}) == len(names):
            ambiguous = next((choice for choice in choices if len(choice) > 1), None)
            if not ambiguous:
                return weights.replace({name: array for (name,), array in zip(choices, weights.values())})
    if ambiguous:
        raise CheckpointError(
            f"the names are ambiguous: {ambiguous[0]!r} and {ambiguous[1]!r} have one shape, and the order of "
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
    sorted_by_its_writer = like.format in ("ckpt", "safetensors") and not (like.writer or "").startswith("baselines_")
    return not sorted_by_its_writer and list(like) != sorted(like)
