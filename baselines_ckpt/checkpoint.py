"""What every save becomes in memory, whatever wrote it."""

from __future__ import annotations

import math
import numbers
import os
from typing import Any, Iterable, Iterator, Mapping, Sequence, Union

import numpy as np

from .errors import CheckpointError

PathLike = Union[str, "os.PathLike[str]"]

_MAX_STEP = 2**63 - 1  # what TensorFlow and NumPy can count to
_MAX_ALGORITHM_LENGTH = 100


def plain_name(name: str) -> str:
    """Drop TensorFlow's output index: ``pi/w:0`` is the variable ``pi/w``."""
    return name[:-2] if name.endswith(":0") else name


def _position_name(position: int) -> str:
    # Padded, so that formats which sort their keys keep the order.
    return f"unnamed/{position:06d}"


def _same_bits(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and one.dtype == other.dtype and one.tobytes() == other.tobytes()


class Checkpoint(Mapping[str, np.ndarray]):
    """An ordered, read-only mapping of names to numeric arrays, plus a little metadata.

    >>> weights = Checkpoint({"pi/w:0": np.zeros((4, 2))})
    >>> list(weights)
    ['pi/w']

    Two are equal if their names, shapes, dtypes and bits agree, whatever their order, metadata and origin.

    Attributes:
        metadata: JSON values that travel with the weights in every format that we write. They can be anything, so
            ``step``, ``score`` and ``algorithm`` give those entries only if they make sense.
        format: the kind of file that the weights were read from, if any.
        path: that file, or a TensorFlow checkpoint's prefix.
        writer: what wrote that file, where it is known.
        left_out: the file's entries that are not numeric arrays.
    """

    def __init__(
        self,
        arrays: Mapping[str, object],
        metadata: Mapping[str, Any] | None = None,
        *,
        format: str | None = None,
        path: str | None = None,
        left_out: Sequence[str] = (),
    ) -> None:
        self._arrays: dict[str, np.ndarray] = {}
        for name, value in arrays.items():
            if not isinstance(name, str) or not plain_name(name):
                raise CheckpointError(f"{name!r} cannot name an array; use a string that is not empty")
            try:
                array = np.asarray(value)
            except (TypeError, ValueError) as error:
                raise CheckpointError(f"{name!r} is not a numeric array: {error}") from error
            if array.dtype.kind not in "biufc":
                raise CheckpointError(f"{name!r} holds {array.dtype} values; a save holds numeric arrays only")
            if plain_name(name) in self._arrays:
                raise CheckpointError(f"two arrays are named {plain_name(name)!r}; rename one")
            self._arrays[plain_name(name)] = array
        self.metadata: dict[str, Any] = dict(metadata or {})
        self.format = format
        self.path = path
        self.writer: str | None = None
        self.left_out = tuple(left_out)

    @classmethod
    def unnamed(cls, arrays: Iterable[object], metadata: Mapping[str, Any] | None = None, **origin: Any) -> Checkpoint:
        """Weights that are known only by their position, as early Baselines saved them."""
        by_position = {_position_name(position): array for position, array in enumerate(arrays)}
        return cls(by_position, metadata, **origin)

    @property
    def named(self) -> bool:
        """False if the names only stand for positions."""
        return not self or any(name != _position_name(position) for position, name in enumerate(self._arrays))

    @property
    def step(self) -> int | None:
        """The recorded step, if it is a whole number that is not negative."""
        step = self.metadata.get("step")
        if isinstance(step, float) and step.is_integer():  # as in step=1e6
            step = int(step)
        if isinstance(step, bool) or not isinstance(step, (int, np.integer)):
            return None
        return int(step) if 0 <= step <= _MAX_STEP else None

    @property
    def score(self) -> float | None:
        """The recorded score, if it is a number other than NaN."""
        score = self.metadata.get("score")
        if isinstance(score, bool) or not isinstance(score, numbers.Real):
            return None
        try:
            return None if math.isnan(score) else float(score)
        except OverflowError:
            return None

    @property
    def algorithm(self) -> str | None:
        """The recorded algorithm, if it is a short line of text."""
        name = self.metadata.get("algorithm")
        if isinstance(name, str) and 0 < len(name) <= _MAX_ALGORITHM_LENGTH and name.isprintable():
            return name
        return None

    def replace(self, arrays: Mapping[str, object]) -> Checkpoint:
        """Other arrays with the same metadata and origin."""
        return Checkpoint(arrays, self.metadata, format=self.format, path=self.path, left_out=self.left_out)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        try:
            theirs = other if isinstance(other, Checkpoint) else Checkpoint(other)
        except CheckpointError:
            return False
        if self.keys() != theirs.keys():
            return False
        return all(_same_bits(array, theirs[name]) for name, array in self.items())

    def __repr__(self) -> str:
        origin = f" from {self.path!r}" if self.path else ""
        return f"<Checkpoint of {len(self)} arrays{origin}>"
