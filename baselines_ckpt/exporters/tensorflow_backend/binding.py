"""Find which of a save's variables each of a policy's arrays was taken from.

A recogniser may rename, transpose, reorder and join arrays, and does not say so. To see what it did, it is shown the
same save once more, with a serial number in the place of every value.
"""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any, Callable, Mapping

import numpy as np

from ...checkpoint import Checkpoint
from ...errors import CheckpointError
from ...network.policy.operations import Policy
from .graph import Traced, tensorflow

if TYPE_CHECKING:
    from tensorflow import Tensor

# float32 cannot count past 2**24 in whole numbers, so serial numbers are consecutive bit patterns.
_FIRST_SERIAL = 0x40000000  # that of 2.0, which also passes for a count of samples
_MAX_VALUES = 0x7F800000 - _FIRST_SERIAL  # as far as infinity


class Unbound(CheckpointError):
    """The network needs an array that is more than a rearrangement of the saved ones."""


class Binding:
    """``policy`` is what ``recognise`` made of ``weights``, and ``variables`` has a tensor for each of those."""

    def __init__(
        self,
        policy: Policy,
        weights: Checkpoint,
        variables: Mapping[str, Tensor],
        recognise: Callable[[Checkpoint], Policy],
    ) -> None:
        self._policy = policy
        self._weights = weights
        self._variables = variables
        self._recognise = recognise
        self._starts = np.cumsum([0, *(array.size for array in weights.values())])  # each variable's first position
        self._numbered: Policy | None = None

    def stand_in(self, name: str) -> Any:
        """What to assemble the policy from in the place of this array, so that it follows the variables."""
        array = self._policy.arrays[name]
        if self._weights.get(name) is array:
            return Traced(array, self._variables[name])

        numbered = self._numbered_array(name)
        if _same(numbered, array):  # it owes nothing to the variables, as the statistics of --normalize do
            return array
        positions = numbered.astype(np.float32).view(np.int32).astype(np.int64) - _FIRST_SERIAL
        if positions.min() < 0 or positions.max() >= self._starts[-1]:
            raise _computed(name)

        # Count the positions anew, through only those variables that they fall into.
        owners = np.searchsorted(self._starts, positions, side="right") - 1
        names, sources, offset = list(self._weights), [], 0
        for owner in np.unique(owners):
            positions = np.where(owners == owner, positions - self._starts[owner] + offset, positions)
            sources.append(names[owner])
            offset += self._weights[names[owner]].size
        values = np.concatenate([self._weights[source].ravel() for source in sources])
        if not _same(values[positions].astype(array.dtype), array):
            raise _computed(name)
        return Traced(array, self._rearranged(sources, positions, values.dtype.name))

    def _rearranged(self, sources: list[str], positions: np.ndarray, dtype: str) -> Tensor:
        tf = tensorflow()
        if len(sources) == 1:
            variable, shape = self._variables[sources[0]], self._weights[sources[0]].shape
            in_order = np.arange(self._weights[sources[0]].size).reshape(shape)
            # A transposition is told apart because it needs no table of positions, which is as large as the array.
            for axes in itertools.permutations(range(len(shape))):
                if _same(in_order.transpose(axes).ravel(), positions.ravel()):
                    return tf.reshape(tf.transpose(variable, axes), positions.shape)
        vectors = [tf.reshape(tf.cast(self._variables[source], dtype), [-1]) for source in sources]
        return tf.gather(tf.concat(vectors, axis=0), positions.astype(np.int32))

    def _numbered_array(self, name: str) -> np.ndarray:
        if self._numbered is None:
            if self._starts[-1] > _MAX_VALUES:
                raise Unbound("it is too large for its renamed arrays to be traced to their variables")
            try:
                with np.errstate(all="ignore"):
                    self._numbered = self._recognise(self._with_serial_numbers())
            except CheckpointError:
                raise _computed(name) from None
        if name not in self._numbered.arrays:
            raise _computed(name)
        return self._numbered.arrays[name]

    def _with_serial_numbers(self) -> Checkpoint:
        arrays = {}
        for start, (name, array) in zip(self._starts, self._weights.items()):
            first = _FIRST_SERIAL + start
            serials = np.arange(first, first + array.size, dtype=np.int32).view(np.float32).reshape(array.shape)
            arrays[name] = serials.astype(np.float64) if array.dtype == np.float64 else serials
        return self._weights.replace(arrays)


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and bool(np.all((one == other) | (np.isnan(one) & np.isnan(other))))


def _computed(name: str) -> Unbound:
    return Unbound(f"its network needs {name}, which is computed from the saved variables and is none of them")
