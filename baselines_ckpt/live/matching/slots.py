"""A place in a model for one array, and which arrays fit it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Slot(NamedTuple):
    """A place in a model for one array. A load may leave an optional one as it is, with a warning."""

    shape: tuple[int, ...]
    dtype: np.dtype
    trainable: bool = True
    optional: bool = False
    #: Whether it has no shape yet, and takes the shape and dtype of the first array that it gets.
    lazy: bool = False


def fits(array: np.ndarray, slot: Slot) -> bool:
    """Byte order and axes of size 1 do not change the numbers, so they may differ."""
    # The exact comparisons come first because they are much faster, and nearly always enough.
    same_dtype = array.dtype == slot.dtype or array.dtype.name == slot.dtype.name
    same_shape = array.shape == slot.shape or _squeezed(array.shape) == _squeezed(slot.shape)
    return slot.lazy or (same_dtype and same_shape)


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]
