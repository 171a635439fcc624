"""The counters, windows of returns and optimizer moments among a loop's variables, to and from a save."""

from __future__ import annotations

import collections
import math
from typing import Any, Iterable, Sequence

import numpy as np

from ...training.learner import State
from . import Loop


def of_mpi_adam(*optimizers: str) -> tuple[str, ...]:
    """The paths of the moments and the step count of each MpiAdam, which are no variables of the graph."""
    return tuple(f"{optimizer}.{attribute}" for optimizer in optimizers for attribute in ("m", "v", "t"))


def read(loop: Loop, paths: Iterable[str]) -> State:
    """Paths that the loop lacks are passed over, such as those of a noise that is not in use."""
    state = State({}, {})
    for path in paths:
        if path not in loop:
            continue
        value = loop[path]
        if isinstance(value, np.ndarray):
            state.arrays[path] = value.copy()
        elif isinstance(value, collections.deque):
            state.values[path] = [to_json(item) for item in value]
        else:
            state.values[path] = to_json(value)
    return state


def write(loop: Loop, paths: Iterable[str], state: State) -> None:
    for path in paths:
        if path not in loop:
            continue
        present = loop[path]
        if isinstance(present, np.ndarray):
            if path in state.arrays:
                loop[path] = state.arrays[path].reshape(present.shape).copy()
        elif path not in state.values or _lacks_its_moments(path, state):
            continue
        elif isinstance(present, collections.deque):
            present.extend([from_json(item) for item in state.values[path]])
        else:
            loop[path] = _number(state.values[path])


def _lacks_its_moments(path: str, state: State) -> bool:
    """Adam's bias correction must start over with its moments, which a save of the policy only leaves out."""
    return path.endswith(".t") and path[: -len("t")] + "m" not in state.arrays


class Moments:
    """Sums up a list that only grows, at the cost of its new items alone."""

    def __init__(self) -> None:
        self._length = self._count = 0
        self._sum = self._sum_of_squares = 0.0

    def of(self, items: Sequence[Any]) -> dict[str, float]:
        if len(items) < self._length:  # a fork clears it
            self._length, self._count, self._sum, self._sum_of_squares = 0, 0, 0.0, 0.0
        new = np.array(items[self._length :], np.float64)
        self._length += len(new)
        self._count += new.size
        self._sum += float(new.sum())
        self._sum_of_squares += float(np.square(new).sum())
        rank = int(np.ndim(items[0])) if items else 0
        mean = self._sum / max(self._count, 1)
        variance = self._sum_of_squares / max(self._count, 1) - mean * mean
        return {"length": self._length, "mean": mean, "std": math.sqrt(max(variance, 0)), "rank": rank}


def stand_ins(length: int, mean: float, std: float, shape: tuple[int, ...]) -> list[np.ndarray]:
    """A list with these moments, whose items are only three arrays."""
    pairs, odd = divmod(length, 2)
    distance = std * math.sqrt(length / (2 * pairs)) if pairs else 0
    below, middle, above = (np.full(shape, mean + offset) for offset in (-distance, 0, distance))
    return [below, above] * pairs + [middle] * odd


def to_json(value: Any) -> Any:
    """A number, an array (a vectorised env's rewards are arrays), or Monitor's record of an episode."""
    if isinstance(value, dict):
        return {key: to_json(value[key]) for key in ("r", "l", "t") if key in value}
    return np.asarray(value).tolist()


def from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _number(number) for key, number in value.items()}
    return np.array(value, np.float64) if isinstance(value, list) else _number(value)


def _number(value: object) -> float:
    if not isinstance(value, (int, float)):
        raise TypeError(f"a {type(value).__name__} stands for a number")
    return value
