"""An env's spaces as plain values, the same whether gym, Gymnasium or a save told them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, Union

import numpy as np

from ..errors import CheckpointError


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


def describe(space: Any) -> Space:
    """A live space of gym or Gymnasium. It is told by the name of its class, so that neither is imported."""
    kinds = [cls.__name__ for cls in type(space).__mro__]
    if "Box" in kinds:
        return Box(np.asarray(space.low, space.dtype), np.asarray(space.high, space.dtype))
    if "Discrete" in kinds:
        return Discrete(int(space.n))
    if "MultiDiscrete" in kinds:
        return MultiDiscrete(tuple(np.ravel(space.nvec).tolist()))
    if "MultiBinary" in kinds:
        return MultiBinary(int(np.prod(space.n)))
    if "Dict" in kinds:
        return Dict({name: describe(part) for name, part in space.spaces.items()})
    raise CheckpointError(
        f"the env has a {kinds[0]} space; only Box, Discrete, MultiDiscrete, MultiBinary and Dict are supported"
    )
