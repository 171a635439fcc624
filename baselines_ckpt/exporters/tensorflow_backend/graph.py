"""Build a policy in TensorFlow's default graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Mapping, Sequence

import numpy as np

from ...errors import CheckpointError, require
from ...network.description.heads import Port
from ...network.policy import operations as ops
from ...network.policy.assembly import LARGEST_FLOAT32
from ..backend import Backend

if TYPE_CHECKING:
    from tensorflow import Tensor

_MAX_BYTES = 2_000_000_000


def tensorflow(purpose: str = "exporting to TensorFlow") -> Any:
    return require("tensorflow", extra="tensorflow", purpose=purpose).compat.v1


def placeholders(ports: Sequence[Port]) -> dict[str, Tensor]:
    tf = tensorflow()
    return {port.name: tf.placeholder(port.dtype, [None, *port.shape], port.name) for port in ports}


class Traced(np.lib.mixins.NDArrayOperatorsMixin):
    """An array beside the tensor that computes it from variables. NumPy's arithmetic on it is done to both."""

    def __init__(self, array: np.ndarray, tensor: Tensor) -> None:
        self.array, self.tensor = array, tensorflow().cast(tensor, array.dtype.name)
        self.shape, self.ndim = array.shape, array.ndim

    def astype(self, dtype: Any, copy: bool = True) -> Traced:
        return Traced(self.array.astype(dtype, copy=copy), self.tensor)

    def reshape(self, shape: Sequence[int]) -> Traced:
        return Traced(self.array.reshape(shape), tensorflow().reshape(self.tensor, shape))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Traced:
        if method != "__call__":
            return NotImplemented
        result = ufunc(*[x.array if isinstance(x, Traced) else x for x in operands])
        tensors = [x.astype(result.dtype).tensor if isinstance(x, Traced) else result.dtype.type(x) for x in operands]
        name = {"true_divide": "divide", "power": "pow", "absolute": "abs"}.get(ufunc.__name__, ufunc.__name__)
        return Traced(result, getattr(tensorflow(), name)(*tensors))

    def __array__(self, *_: object, **__: object) -> np.ndarray:
        raise TypeError("a plain array would no longer follow the variables; use operators, astype and reshape")


class PolicyGraph(Backend):
    """Images keep their channels last throughout."""

    def __init__(self) -> None:
        super().__init__()
        self._tf = tensorflow()
        self._constant_bytes = 0

    def outputs(self, policy: ops.Policy, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Each tensor has its output's name, unless a variable has taken that."""
        with self._tf.name_scope("network"):
            results = super().outputs(policy, inputs)
        return {name: self._tf.identity(tensor, name) for name, tensor in results.items()}

    def primitive(self, op: ops.Primitive, x: Tensor) -> Tensor:
        tf = self._tf
        if isinstance(op, ops.Dense):
            x = tf.matmul(x, self.weight("weight", op.weight))
            return x if op.bias is None else tf.nn.bias_add(x, self.weight("bias", op.bias))
        if isinstance(op, ops.Conv):
            x = tf.nn.conv2d(x, self.weight("weight", op.weight), [1, *op.strides, 1], _padding(op.pads))
            return tf.nn.bias_add(x, self.weight("bias", op.bias))
        if isinstance(op, ops.MaxPool):
            return tf.nn.max_pool(x, [1, *op.size, 1], [1, *op.strides, 1], _padding(op.pads))
        if isinstance(op, ops.Activation):
            return getattr(tf.nn, op.function)(x) if op.slope is None else tf.nn.leaky_relu(x, op.slope)
        if isinstance(op, ops.Arithmetic):
            x = getattr(tf, op.operator)(x, self.weight(op.name, op.operand))
            # This changes no finite number. It keeps graph optimizers from adding a mean and its remainder together.
            return tf.minimum(x, LARGEST_FLOAT32) if op.operator == "subtract" else x
        if isinstance(op, ops.OneHot):
            return tf.one_hot(tf.cast(x, tf.int32), op.depth)
        if isinstance(op, ops.MoveChannels):
            return x
        return tf.reshape(x, [-1, int(np.prod(x.shape.as_list()[1 : 1 + op.rank]))])

    def call(self, function: str, x: Tensor) -> Tensor:
        tf = self._tf
        if function == "argmax":
            return tf.argmax(x, axis=-1)
        if function == "sum":
            return tf.reduce_sum(x, axis=-1)
        if function == "mean":
            return tf.reduce_mean(x, axis=-1, keepdims=True)
        if function == "is_positive":
            return tf.cast(x > 0, tf.int64)
        return tf.cast(x, tf.float32) if function == "float" else getattr(tf.math, function)(x)

    def clip(self, x: Tensor, low: float, high: float) -> Tensor:
        return self._tf.maximum(self._tf.minimum(x, high), low)

    def split(self, x: Tensor, sizes: Sequence[int]) -> list[Tensor]:
        return self._tf.split(x, list(sizes), axis=1)

    def concat(self, parts: Sequence[Tensor]) -> Tensor:
        return self._tf.concat(parts, axis=1)

    def rows(self, x: Tensor, length: int) -> Tensor:
        return self._tf.reshape(x, [-1, x.shape.as_list()[1] // length, length])

    def broadcast(self, x: Tensor, like: Tensor) -> Tensor:
        return self._tf.zeros_like(like) + x

    def weight(self, name: str, value: np.ndarray | Traced) -> Tensor:
        if isinstance(value, Traced):
            return value.tensor
        self._constant_bytes += value.nbytes
        if self._constant_bytes > _MAX_BYTES:
            raise CheckpointError("a TensorFlow graph holds at most 2 GB of weights; convert this save to ckpt")
        return self._tf.constant(value)


def _padding(pads: Sequence[int]) -> str:
    """Assembly pads only as SAME does."""
    return "SAME" if any(pads) else "VALID"
