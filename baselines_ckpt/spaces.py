"""An env's spaces as plain values, the same whether gym, Gymnasium or a save told them.

Converted saves hold spaces as JSON, so keys may be added but must never change their meaning:

    {"type": "Box", "shape": [...], "dtype": ..., "low": ..., "high": ...}
    {"type": "Discrete", "n": ..., "start": ...}
    {"type": "MultiDiscrete", "nvec": [...]}
    {"type": "MultiBinary", "n": ...}
    {"type": "Dict", "spaces": {name: space}}

A bound is one number if it is the same throughout, and else a flat list. JSON has no infinity, so that is "inf".
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Mapping, Union

import numpy as np

from .errors import CheckpointError

MAX_SIZE = 100_000_000  # numbers in one value
MAX_AXES = 16


class UnknownSpace(ValueError):
    """A space of another kind than those here, such as a Tuple."""


@dataclass(frozen=True, eq=False)
class Box:
    low: np.ndarray  # in the space's shape and dtype
    high: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    @property
    def dtype(self) -> str:
        return self.low.dtype.name

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).all())

    def __str__(self) -> str:
        return f"Box({list(self.shape)})"


@dataclass(frozen=True)
class Discrete:
    n: int
    start: int = 0

    def __str__(self) -> str:
        return f"Discrete({self.n})"


@dataclass(frozen=True)
class MultiDiscrete:
    sizes: tuple[int, ...]

    def __str__(self) -> str:
        return f"MultiDiscrete({list(self.sizes)})"


@dataclass(frozen=True)
class MultiBinary:
    n: int

    def __str__(self) -> str:
        return f"MultiBinary({self.n})"


@dataclass(frozen=True)
class Dict:
    parts: Mapping[str, Space]

    def __str__(self) -> str:
        parts = ", ".join(f"{name}: {space}" for name, space in self.parts.items())
        return f"Dict({parts})"


Space = Union[Box, Discrete, MultiDiscrete, MultiBinary, Dict]


def shape(space: Space) -> tuple[int, ...]:
    """That of one value. A Dict's is that of its flattened parts, joined."""
    if isinstance(space, Box):
        return space.shape
    if isinstance(space, Discrete):
        return ()
    if isinstance(space, Dict):
        return (sum(flat_size(part) for part in space.parts.values()),)
    return (space.n if isinstance(space, MultiBinary) else len(space.sizes),)


def flat_size(space: Space) -> int:
    """The length of a value that gym 0.15 has flattened. It makes a Discrete one-hot, but not a MultiDiscrete."""
    return space.n if isinstance(space, Discrete) else int(np.prod(shape(space)))


def describe(space: Any) -> Space:
    """A live space of gym or Gymnasium. It is told by the name of its class, so that neither is imported."""
    kinds = [cls.__name__ for cls in type(space).__mro__]
    if "Box" in kinds:
        return Box(np.asarray(space.low, space.dtype), np.asarray(space.high, space.dtype))
    if "Discrete" in kinds:
        return Discrete(int(space.n), int(getattr(space, "start", 0)))
    if "MultiDiscrete" in kinds:
        return MultiDiscrete(tuple(np.ravel(space.nvec).tolist()))
    if "MultiBinary" in kinds:
        return MultiBinary(int(np.prod(space.n)))
    if "Dict" in kinds:
        return Dict({name: describe(part) for name, part in space.spaces.items()})
    raise CheckpointError(
        f"the env has a {kinds[0]} space; only Box, Discrete, MultiDiscrete, MultiBinary and Dict are supported"
    )


def from_attributes(class_name: str, attributes: Mapping[str, Any]) -> Space:
    """A saved space that is no Dict. Its attributes tell its kind, since a save does not list a class's bases."""
    if "low" in attributes:
        low, high, dtype = attributes["low"], attributes["high"], attributes.get("dtype")
        return Box(low.astype(dtype), high.astype(dtype)) if isinstance(dtype, np.dtype) else Box(low, high)
    if "nvec" in attributes:
        return MultiDiscrete(tuple(attributes["nvec"].astype(np.int64).ravel().tolist()))
    n = attributes.get("n")
    if not isinstance(n, (int, np.integer, np.ndarray)) or np.ndim(n) != 0:
        raise UnknownSpace("a space is of an unknown kind")
    return MultiBinary(int(n)) if class_name == "MultiBinary" else Discrete(int(n), int(attributes.get("start", 0)))


def to_json(space: Space) -> dict[str, object]:
    if isinstance(space, Box):
        low, high = _plain_bound(space.low), _plain_bound(space.high)
        return {"type": "Box", "shape": list(space.shape), "dtype": space.dtype, "low": low, "high": high}
    if isinstance(space, Discrete):
        return {"type": "Discrete", "n": space.n, "start": space.start}
    if isinstance(space, MultiDiscrete):
        return {"type": "MultiDiscrete", "nvec": list(space.sizes)}
    if isinstance(space, MultiBinary):
        return {"type": "MultiBinary", "n": space.n}
    return {"type": "Dict", "spaces": {name: to_json(part) for name, part in space.parts.items()}}


def _plain_bound(bound: np.ndarray) -> object:
    numbers = bound.astype(np.float64).ravel()
    is_uniform = numbers.size > 0 and (numbers == numbers[0]).all()
    listed = numbers[:1] if is_uniform else numbers
    plain = [number if math.isfinite(number) else str(number) for number in listed.tolist()]
    return plain[0] if is_uniform else plain


def from_json(stored: Any) -> Space:
    """A file can hold anything. What is no space raises ValueError, TypeError, LookupError or the like."""
    if "space" in stored:
        stored = _upgraded(stored)
    kind = stored["type"]
    if kind == "Box":
        lengths, dtype = tuple(_count(length) for length in stored["shape"]), np.dtype(str(stored["dtype"]))
        if dtype.kind not in "biuf" or len(lengths) > MAX_AXES or np.prod(lengths, dtype=float) > MAX_SIZE:
            raise ValueError("a space does not hold numbers, or is too large")
        return Box(_bound(stored["low"], lengths, dtype), _bound(stored["high"], lengths, dtype))
    if kind == "Discrete":
        return Discrete(_count(stored["n"]), int(stored.get("start", 0)))
    if kind == "MultiDiscrete":
        return MultiDiscrete(tuple(_count(size) for size in stored["nvec"]))
    if kind == "MultiBinary" and "n" in stored:
        return MultiBinary(_count(stored["n"]))
    if kind == "Dict" and "spaces" in stored:
        return Dict({name: from_json(part) for name, part in stored["spaces"].items()})
    raise UnknownSpace("a space is of an unknown kind")


def _upgraded(stored: Mapping[str, Any]) -> dict[str, Any]:
    """RLlib's spaces as they were once written: with other keys, null for infinity, and no bounds of observations."""
    upgraded = {"type": stored["space"], **stored}
    if "parts" in stored:
        upgraded["spaces"] = stored["parts"]
    for side, infinity in [("low", "-inf"), ("high", "inf")]:
        upgraded[side] = [infinity if bound is None else bound for bound in stored[side]] if side in stored else 0
    return upgraded


def _bound(stored: Any, lengths: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # as a float, the largest int64 is one too large
        if isinstance(stored, list):
            return np.array([float(number) for number in stored]).astype(dtype).reshape(lengths)
        return np.broadcast_to(np.array(float(stored)).astype(dtype), lengths)


def _count(value: object) -> int:
    if type(value) is not int or not 0 < value <= MAX_SIZE:
        raise ValueError("a size is out of range")
    return value
