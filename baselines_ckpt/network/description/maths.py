"""The little arithmetic that heads are written in, so that one formula serves every library."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Sequence

#: The library's own, with the batch first. It has +, -, * and /, which broadcast, and take a number on the right.
Tensor = Any


class Maths(ABC):
    """All that involves an axis works on the last one."""

    @abstractmethod
    def call(self, function: str, x: Tensor) -> Tensor:
        """One of these functions:

        tanh, sigmoid, exp, sqrt, softmax
        argmax, sum     which drop the axis
        mean            which keeps it
        is_positive     0 or 1, as int64
        """

    @abstractmethod
    def clip(self, x: Tensor, low: float, high: float) -> Tensor: ...

    @abstractmethod
    def split(self, x: Tensor, sizes: Sequence[int]) -> Sequence[Tensor]: ...

    @abstractmethod
    def stack(self, parts: Sequence[Tensor]) -> Tensor:
        """Join tensors of one number for each example along a new axis."""
