"""The variables of a save, and which of them a guess has found a place for."""

from __future__ import annotations

import itertools
import re
from typing import Iterable, Iterator

from ....checkpoint import Checkpoint
from ...layers import WEIGHT_AND_BIAS

# Neither acting nor judging a state uses these.
_UNUSED = re.compile(r"(^|/)(ret_rms/\w+|eps|param_noise_scale|param_noise_threshold|global_step|stepsize)$")


def counted(prefix: str, start: int = 0) -> Iterator[str]:
    """The scopes fc0/, fc1/ and so on, without end."""
    for number in itertools.count(start):
        yield f"{prefix}{number}/"


def unnamed_scopes(default_name: str) -> Iterator[str]:
    """The scopes that TensorFlow gives to layers that have no name of their own: dense/, dense_1/ and so on."""
    yield f"{default_name}/"
    yield from counted(f"{default_name}_", start=1)


class Variables:
    def __init__(self, arrays: Checkpoint) -> None:
        self.arrays = arrays
        self.left_over = dict.fromkeys(name for name in arrays if not _UNUSED.search(name))  # an ordered set
        self.first_weight_shape: tuple[int, ...] = ()
        self.assumptions: list[str] = []

    def weight_and_bias(self, scope: str) -> list[str]:
        """The names of the two, or an empty list if this scope lacks one."""
        for weight, bias in WEIGHT_AND_BIAS:
            if scope + weight in self.arrays and scope + bias in self.arrays:
                return [scope + weight, scope + bias]
        return []

    def has_layer(self, scope: str) -> bool:
        return bool(self.weight_and_bias(scope))

    def present(self, scopes: Iterable[str]) -> list[str]:
        """The scopes up to the first that holds no layer."""
        return list(itertools.takewhile(self.has_layer, scopes))

    def take_layer(self, scope: str) -> None:
        weight, bias = self.weight_and_bias(scope)
        self.take("", weight, bias)
        self.note_weight(weight)

    def note_weight(self, name: str) -> None:
        """The first weight meets the observation, and so tells something of its shape."""
        if not self.first_weight_shape:
            self.first_weight_shape = self.arrays[name].shape

    def take(self, scope: str, *variables: str) -> bool:
        """Account for all of these variables, or for none if one is missing."""
        names = [scope + variable for variable in variables]
        if not all(name in self.arrays for name in names):
            return False
        for name in names:
            self.left_over.pop(name, None)
        return True

    def assume(self, assumption: str) -> None:
        if assumption not in self.assumptions:
            self.assumptions.append(assumption)
