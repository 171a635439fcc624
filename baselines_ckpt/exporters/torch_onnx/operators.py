"""ONNX's operators in torch. Each takes a node's inputs by position and its attributes by name.

A name here is that of the ONNX specification, since later opsets turned attributes into inputs of the same name.
"""

from __future__ import annotations

import functools
import math
from typing import Any, Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from . import layers

Ints = Sequence[int]
#: By ONNX's number for each.
DTYPES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
}


def slices(rank: int, starts: Ints, ends: Ints, axes: Ints | None, steps: Ints | None) -> tuple[slice, ...]:
    index = [slice(None)] * rank
    for axis, start, end, step in zip(axes or range(rank), starts, ends, steps or [1] * rank):
        index[axis] = slice(start, end, step)
    return tuple(index)


def _slice(x: Tensor, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None) -> Tensor:
    for axis, part in enumerate(slices(x.dim(), starts, ends, axes, steps)):
        # torch cannot step backwards.
        index = list(range(x.shape[axis])[part]) if (part.step or 1) < 0 else part
        x = x[(*[slice(None)] * axis, index)]
    return x


def reshape(x: Any, shape: Ints, allowzero: int = 0) -> Any:
    """Of a tensor or an array."""
    return x.reshape([x.shape[axis] if size == 0 and not allowzero else size for axis, size in enumerate(shape)])


def _unsqueeze(x: Tensor, axes: Ints) -> Tensor:
    for axis in sorted(axis % (x.dim() + len(axes)) for axis in axes):
        x = x.unsqueeze(axis)
    return x


def _split(x: Tensor, split: Ints | None = None, axis: int = 0, *, num_outputs: int) -> tuple[Tensor, ...]:
    return x.chunk(num_outputs, axis) if split is None else x.split(list(split), axis)


def _gather_nd(x: Tensor, indices: Tensor) -> Tensor:
    return x[indices.long().unbind(-1)]


def _scatter_nd(x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return x.index_put(indices.long().unbind(-1), updates)


def _one_hot(indices: Tensor, depth: int | Ints, values: Tensor, axis: int = -1) -> Tensor:
    count = int(depth[0] if isinstance(depth, Sequence) else depth)
    indices = torch.where(indices < 0, indices + count, indices)
    is_hot = indices.unsqueeze(-1) == torch.arange(count, device=indices.device)
    return torch.where(is_hot, values[1], values[0]).movedim(-1, axis)


def _divide(x: Tensor, y: Tensor) -> Tensor:
    return x / y if x.is_floating_point() else x.div(y, rounding_mode="trunc")


def _clip(x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    return x if low is None and high is None else x.clamp(low, high)


def _top_k(x: Tensor, k: Ints, axis: int = -1, largest: int = 1, sorted: int = 1) -> tuple[Tensor, ...]:
    """Of equal numbers the first wins, which torch's own topk does not promise."""
    return tuple(part.narrow(axis, 0, k[0]) for part in x.sort(dim=axis, descending=bool(largest), stable=True))


def _reduction(function: Callable[[Tensor, list[int], bool], Tensor]) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axes: Ints | None = None, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
        if not axes and noop_with_empty_axes:
            return x
        return function(x, list(axes or range(x.dim())), bool(keepdims)).to(x.dtype)

    return reduce


def _product(x: Tensor, axes: list[int], keepdim: bool) -> Tensor:
    for axis in sorted((axis % x.dim() for axis in axes), reverse=True):
        x = x.prod(axis, keepdim)
    return x


def _position(function: Callable[[Tensor, int, bool], Tensor]) -> Callable[..., Tensor]:
    def find(x: Tensor, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
        if select_last_index:
            return x.shape[axis] - 1 - function(x.flip(axis), axis, bool(keepdims))
        return function(x, axis, bool(keepdims))

    return find


_AS_IN_TORCH = (
    "Abs Acos Add Asin Atan Atanh Ceil Cos Cosh Erf Exp Floor Greater IsInf IsNaN Less Log MatMul Mul Neg Pow "
    "Reciprocal Relu Round Sigmoid Sign Sin Sinh Sqrt Sub Tan Tanh Where"
)
OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: getattr(torch, name.lower()) for name in _AS_IN_TORCH.split()},
    "And": torch.logical_and,
    "Clip": _clip,
    "CumSum": lambda x, axis: x.cumsum(axis),
    "Div": _divide,
    "Einsum": lambda *xs, equation: torch.einsum(equation, *xs),
    "Equal": torch.eq,
    "GreaterOrEqual": torch.ge,
    "LessOrEqual": torch.le,
    "Max": lambda *xs: functools.reduce(torch.maximum, xs),
    "Min": lambda *xs: functools.reduce(torch.minimum, xs),
    "Mod": lambda x, y, fmod=0: x.fmod(y) if fmod else x % y,
    "Not": torch.logical_not,
    "Or": torch.logical_or,
    "Sum": lambda *xs: functools.reduce(torch.add, xs),
    "Xor": torch.logical_xor,
    # Activations
    "Elu": lambda x, alpha=1.0: functional.elu(x, alpha),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "LogSoftmax": lambda x, axis=-1: x.log_softmax(axis),
    "PRelu": lambda x, slope: torch.where(x < 0, x * slope, x),
    "Selu": lambda x, alpha=1.6732632, gamma=1.050701: gamma * functional.elu(x, alpha),
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Softplus": functional.softplus,
    "Softsign": functional.softsign,
    # Reductions
    "ArgMax": _position(torch.argmax),
    "ArgMin": _position(torch.argmin),
    "ReduceL2": _reduction(lambda x, axes, keep: torch.linalg.vector_norm(x, 2, axes, keep)),
    "ReduceLogSumExp": _reduction(torch.logsumexp),
    "ReduceMax": _reduction(torch.amax),
    "ReduceMean": _reduction(torch.mean),
    "ReduceMin": _reduction(torch.amin),
    "ReduceProd": _reduction(_product),
    "ReduceSum": _reduction(torch.sum),
    "ReduceSumSquare": _reduction(lambda x, axes, keep: x.square().sum(axes, keep)),
    "TopK": _top_k,
    # Moving and making numbers
    "Cast": lambda x, to: x.to(getattr(torch, DTYPES[to])),
    "Concat": lambda *xs, axis: torch.cat(xs, axis),
    "ConstantOfShape": lambda shape, value: value.reshape(()).expand(shape),
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, shape)),
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": lambda x, indices, axis=0: x[(*[slice(None)] * (axis % x.dim()), indices.long())],
    "GatherElements": lambda x, indices, axis=0: x.gather(axis, indices.long() % x.shape[axis]),
    "GatherND": _gather_nd,
    "Identity": lambda x: x,
    "OneHot": _one_hot,
    "Range": torch.arange,
    "Reshape": reshape,
    "ScatterND": _scatter_nd,
    "Slice": _slice,
    "Split": _split,
    "Squeeze": lambda x, axes=None: x.squeeze() if axes is None else x.squeeze(tuple(axes)),
    "Tile": lambda x, repeats: x.repeat(repeats),
    "Transpose": lambda x, perm=None: x.permute(perm or list(reversed(range(x.dim())))),
    "Unsqueeze": _unsqueeze,
    # Layers
    "AveragePool": layers.average_pool,
    "BatchNormalization": layers.batch_norm,
    "Conv": layers.conv,
    "Gemm": layers.gemm,
    "GlobalAveragePool": lambda x: x.mean(list(range(2, x.dim())), keepdim=True),
    "GlobalMaxPool": lambda x: x.amax(list(range(2, x.dim())), keepdim=True),
    "GRU": layers.gru,
    "InstanceNormalization": layers.instance_norm,
    "LayerNormalization": layers.layer_norm,
    "LSTM": layers.lstm,
    "MaxPool": layers.max_pool,
    "Pad": layers.pad,
}

#: The positions of the inputs that an operator takes as Python's numbers, and not as tensors.
NUMBERS = {
    **{name: [1] for name in OPERATORS if name.startswith("Reduce")},
    **{
        name: [1] for name in ["CumSum", "Expand", "OneHot", "Reshape", "Split", "Squeeze", "Tile", "TopK", "Unsqueeze"]
    },
    "ConstantOfShape": [0],
    "Pad": [1, 2],
    "Range": [0, 1, 2],
    "Slice": [1, 2, 3, 4],
}
