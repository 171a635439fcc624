"""The one rule for weights that have diverged.

NaN always counts. An infinity counts if it is new: a network may hold some from the start, as in an attention mask.
A single number may be infinite at any time, since scripts keep their best score in such a variable.
"""

from __future__ import annotations

from typing import Collection, Mapping

import numpy as np

from .errors import CheckpointError


class Diverged(CheckpointError):
    """The weights hold NaN or Inf."""


def not_finite(weights: Mapping[str, np.ndarray]) -> list[str]:
    return [name for name, array in weights.items() if not np.isfinite(array).all()]


def diverged(weights: Mapping[str, np.ndarray], infinite_by_design: Collection[str] = ()) -> list[str]:
    """The names of the arrays that have."""
    names = []
    for name in not_finite(weights):
        array = weights[name]
        if np.isnan(array).any() or (array.ndim > 0 and name not in infinite_by_design):
            names.append(name)
    return names
