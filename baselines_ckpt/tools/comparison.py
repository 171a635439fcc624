"""What differs between two saves, whatever their formats."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..checkpoint import Checkpoint


class Difference(NamedTuple):
    name: str
    description: str
    tolerated: bool = False


def differences(first: Checkpoint, second: Checkpoint, atol: float = 0, rtol: float = 0) -> list[Difference]:
    """One entry for each name that the saves disagree on, be it within ``atol + rtol * |second|`` or not."""
    found = []
    for name in {**first, **second}:
        if name not in first or name not in second:
            found.append(Difference(name, f"only in {'A' if name in first else 'B'}"))
        elif first[name].shape != second[name].shape:
            found.append(Difference(name, f"shape {first[name].shape} against {second[name].shape}"))
        else:
            found.append(_of_values(name, first[name], second[name], atol, rtol))
    return [difference for difference in found if difference.description]


def _of_values(name: str, one: np.ndarray, other: np.ndarray, atol: float, rtol: float) -> Difference:
    notes = []
    tolerated = bool(atol or rtol)  # another dtype passes only if a tolerance is given
    if one.dtype != other.dtype:
        notes.append(f"{one.dtype} against {other.dtype}")
    with np.errstate(all="ignore"):
        unequal = (one != other) & ~(np.isnan(one) & np.isnan(other))
        if unequal.any():
            one, other = one[unequal], other[unequal]
            gaps = _gaps(one, other)
            notes.append(f"largest difference {gaps.max():.6g}, in {gaps.size:,} of {unequal.size:,} values")
            allowed = atol + rtol * _gaps(other, np.zeros_like(other))
            tolerated &= bool(np.all(np.isfinite(gaps) & (gaps <= allowed)))
    return Difference(name, "; ".join(notes), tolerated)


def _gaps(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    common = np.result_type(one, other)
    if common.kind in "biu":  # a float would round large counters, and a signed difference can overflow
        return np.maximum(one, other).astype(np.uint64) - np.minimum(one, other).astype(np.uint64)
    return np.abs(np.subtract(one, other, dtype=np.result_type(common, np.float64)))
