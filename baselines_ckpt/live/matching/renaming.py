"""Rename saved arrays as the user asks, and find the renames that would make a save fit a model."""

from __future__ import annotations

from typing import Collection, Mapping, NamedTuple, Sequence

from ...checkpoint import Checkpoint
from ...errors import CheckpointError
from ...network.roles import POLICY, role
from .scopes import ScopeSet, moved, plain_scope


class ScopeMove(NamedTuple):
    """A rename of one scope."""

    old: str
    new: str


def renamed(weights: Checkpoint, rename: Mapping[str, str]) -> Checkpoint:
    """Give whole names or leading scopes new names. The longest match wins; ``""`` is the outermost scope."""
    new_scopes: dict[str, str] = {}
    for old, new in rename.items():
        new_scopes.setdefault(plain_scope(old), plain_scope(new))
    old_scopes = ScopeSet(new_scopes)
    old_scopes.check_each_encloses(weights, "cannot rename {}: no saved name is or starts with it")

    arrays = {}
    for name, array in weights.items():
        enclosing = old_scopes.enclosing(name)
        new_name = moved(name, enclosing[0], new_scopes[enclosing[0]]) if enclosing else name
        if new_name in arrays:
            raise CheckpointError(f"renaming would give two arrays the name {new_name!r}; rename the other one too")
        arrays[new_name] = array
    return weights.replace(arrays)


def scope_moves(saved: Collection[str], missing: Sequence[str]) -> dict[ScopeMove, int]:
    """Each move of a saved scope that would supply the first missing name, and how many missing names it supplies."""
    supplied: dict[ScopeMove, set[str]] = {}
    for name in saved:
        move = _move_between(name, missing[0])
        if move is not None and role(name) == POLICY:
            supplied[move] = set()

    moves_from: dict[str, list[ScopeMove]] = {}
    for move in supplied:
        moves_from.setdefault(move.old, []).append(move)

    # There may be a move for every layer, so each saved name tries only the moves of its own scopes.
    old_scopes = ScopeSet(moves_from)
    missing_names = set(missing)
    for name in saved:
        for scope in old_scopes.enclosing(name):
            for move in moves_from[scope]:
                new_name = moved(name, move.old, move.new)
                if new_name in missing_names:
                    supplied[move].add(new_name)
    return {move: len(names) for move, names in supplied.items()}


def _move_between(saved: str, wanted: str) -> ScopeMove | None:
    """What is left of two names without their common ending: ``a/fc/w`` and ``b/fc/w`` give ``a`` and ``b``."""
    old_parts = saved.split("/")
    new_parts = wanted.split("/")
    if old_parts[-1] != new_parts[-1]:
        return None
    while old_parts and new_parts and old_parts[-1] == new_parts[-1]:
        old_parts.pop()
        new_parts.pop()
    return ScopeMove("/".join(old_parts), "/".join(new_parts))
