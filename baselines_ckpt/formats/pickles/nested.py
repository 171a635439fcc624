"""Weights that lie deeper in a pickled dict, as CoinRun's do: ``{"args": ..., "params": {"model": [arrays]}}``."""

from __future__ import annotations

from typing import Mapping

import numpy as np

from ...checkpoint import Checkpoint
from ...errors import CheckpointError

_MAX_DEPTH = 20
_MAX_ENTRIES = 2_000_000  # a pickle can refer to one container many times, or to itself


def find(top: Mapping[object, object]) -> Checkpoint | None:
    """Each array under the keys that lead to it, joined by slashes. One list alone stays an unnamed list."""
    search = _Search()
    search.visit(top, "", depth=0)
    if not search.arrays:
        return None
    if len(search.lists) == 1 and len(search.lists[0]) == len(search.arrays):
        return Checkpoint.unnamed(search.lists[0], left_out=search.left_out)
    return Checkpoint(search.arrays, left_out=search.left_out)


def is_tensor(value: object) -> bool:
    """A single number is more likely a score or a setting, and counts only beside an array."""
    return isinstance(value, np.ndarray) and value.ndim > 0


class _Search:
    def __init__(self) -> None:
        self.arrays: dict[str, object] = {}
        self.lists: list[list[object]] = []  # those that hold nothing but arrays
        self.left_out: list[str] = []
        self._entries = 0

    def visit(self, container: object, prefix: str, depth: int) -> bool:
        """Collect the arrays in a dict or a list, and tell whether there are any."""
        if isinstance(container, dict):
            entries = list(container.items())
        elif isinstance(container, (list, tuple)):
            entries = list(enumerate(container))
        else:
            return False
        self._entries += len(entries)
        if depth > _MAX_DEPTH or self._entries > _MAX_ENTRIES:
            raise CheckpointError(f"it nests more than {_MAX_DEPTH} deep or has over {_MAX_ENTRIES:,} entries")

        has_tensor = any(is_tensor(value) for _, value in entries)
        count_before, others = len(self.arrays), []
        for key, value in entries:
            name = prefix + (str(key)[:200] if isinstance(key, (str, int)) else type(key).__name__)
            if has_tensor and isinstance(value, (np.ndarray, np.generic)):
                if name in self.arrays:
                    raise CheckpointError(f"two of its arrays would be named {name!r}")
                self.arrays[name] = value
            elif not self.visit(value, name + "/", depth + 1):
                others.append(name)

        if len(self.arrays) == count_before:
            return False
        self.left_out += others
        if has_tensor and not others and not isinstance(container, dict):
            self.lists.append([value for _, value in entries])
        return True
