"""The operators with which a graph computes shapes and counts a loop's steps, in NumPy.

In a tensor, torch.export would lose sight of these numbers. In an array of objects, the batch's size stays a symbol.
"""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from .operators import DTYPES, Ints, reshape, slices


def settled(result: Any) -> np.ndarray:
    """An array of objects only as long as one of them is a symbol."""
    array = np.asarray(result)
    has_only_numbers = array.dtype == object and all(isinstance(item, (int, float)) for item in array.flat)
    return np.array(array.tolist(), None if array.size else np.int64) if has_only_numbers else array


def _shape(x: Any) -> np.ndarray:
    return np.array(list(x.shape), object)


def _cast(x: np.ndarray, to: int) -> np.ndarray:
    """A symbol stays as it is. tf2onnx passes shapes through floats where an early opset asked for that."""
    return x if x.dtype == object else x.astype(DTYPES[to])


def _slice(x: np.ndarray, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None) -> np.ndarray:
    return x[slices(x.ndim, starts, ends, axes, steps)]


def _product(x: Any, axes: Ints | None = None, keepdims: int = 1) -> np.ndarray:
    return x.prod(tuple(axes) if axes else None, keepdims=bool(keepdims))


#: These take any value.
MEASURES: dict[str, Callable[..., Any]] = {"Shape": _shape, "Size": lambda x: _shape(x).prod()}
#: These serve if all inputs are arrays.
OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "And": np.logical_and,
    "Cast": _cast,
    "Concat": lambda *xs, axis: np.concatenate(xs, axis),
    "Equal": np.equal,
    "Gather": lambda x, indices, axis=0: x.take(indices.astype(np.int64), axis),
    "Greater": np.greater,
    "Identity": lambda x: x,
    "Less": np.less,
    "Max": lambda *xs: np.max(np.broadcast_arrays(*xs), 0),
    "Min": lambda *xs: np.min(np.broadcast_arrays(*xs), 0),
    "Mul": np.multiply,
    "Not": np.logical_not,
    "ReduceProd": _product,
    "Reshape": reshape,
    "Slice": _slice,
    "Squeeze": lambda x, axes=None: x.squeeze(axes and tuple(axes)),
    "Sub": np.subtract,
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
}
