"""Scopes: the leading parts of a name.

``pi/fc1/w`` lies within ``pi``, within ``pi/fc1`` and within itself. torch's dots divide a name as TensorFlow's slashes
do. Every name lies within the outermost scope, ``""``.
"""

from __future__ import annotations

from typing import Collection, Iterable

from ...checkpoint import plain_name
from ...errors import CheckpointError
from .spelling import nearest_hint


def plain_scope(scope: str) -> str:
    """A scope as a user typed it, without a ``:0`` or a separator at its end."""
    return plain_name(scope).rstrip("/.")


def is_within(name: str, scope: str) -> bool:
    return scope == "" or name == scope or name.startswith((scope + "/", scope + "."))


def moved(name: str, old_scope: str, new_scope: str) -> str:
    """What a name within ``old_scope`` becomes when that scope is called ``new_scope``."""
    if old_scope == "":
        return f"{new_scope}/{name}" if new_scope else name
    rest = name[len(old_scope) :]  # begins with its separator
    if new_scope == "":
        return rest[1:]
    return new_scope + rest


class ScopeSet:
    """Finds the scopes that enclose a name with one lookup for each length of scope, however many scopes there are."""

    def __init__(self, scopes: Iterable[str]) -> None:
        self._scopes = set(scopes)
        self._lengths = sorted({len(scope) for scope in self._scopes}, reverse=True)

    def enclosing(self, name: str) -> list[str]:
        """The scopes that this name lies within, innermost first."""
        found = []
        for length in self._lengths:
            start = name[:length]
            if length <= len(name) and start in self._scopes and is_within(name, start):
                found.append(start)
        return found

    def check_each_encloses(self, names: Collection[str], complaint: str) -> None:
        """A scope that encloses none of the names is most likely a typo. ``complaint`` has braces for it."""
        spare = self._scopes.difference(*map(self.enclosing, names))
        if spare:
            scope = max(sorted(spare), key=len)
            raise CheckpointError(complaint.format(repr(scope)) + nearest_hint(scope, names))
