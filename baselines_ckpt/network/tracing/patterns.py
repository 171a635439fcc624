"""Match a part of a TensorFlow graph against a pattern.

``Op("Add", Op("MatMul", Input("x"), Variable("w")), Variable("b"))`` matches a dense layer. An Input or a Variable
that occurs twice under one name stands for the same tensor twice. A plain number stands for that constant.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, NamedTuple, Union

import numpy as np

from ...protocols.tensorflow import Operation, Tensor

_SYNONYMS = {"AddV2": "Add", "Div": "RealDiv", "BiasAdd": "Add", "VariableV2": "Variable", "VarHandleOp": "Variable"}
# An operation with another value for one of these attributes computes something else.
_PLAIN_ATTRIBUTES = {"transpose_a": False, "transpose_b": False, "data_format": b"NHWC", "dilations": [1, 1, 1, 1]}


class Op:
    """An operation, named as ``operation_type`` names it, and the patterns of its inputs."""

    def __init__(self, type: str, *inputs: Pattern) -> None:
        self.type = type
        self.inputs = inputs


class Input(NamedTuple):
    """Any tensor."""

    name: str


class Variable(NamedTuple):
    """A variable of this name, in any scope."""

    name: str


class Number(NamedTuple):
    """Any constant that is a single number."""

    name: str


Pattern = Union[Op, Input, Variable, Number, float]


@dataclass
class Match:
    """What the names in a pattern stand for. Its operations are kept by their type."""

    inputs: dict[str, Tensor] = field(default_factory=dict)
    variables: dict[str, Tensor] = field(default_factory=dict)
    numbers: dict[str, float] = field(default_factory=dict)
    operations: dict[str, Operation] = field(default_factory=dict)


def match(
    pattern: Pattern,
    tensor: Tensor,
    inputs: Mapping[str, Tensor] | None = None,
    variables: Mapping[str, Tensor] | None = None,
) -> Match | None:
    """None if the tensor does not fit. ``inputs`` and ``variables`` fix beforehand what some names stand for."""
    found = Match(dict(inputs or {}), dict(variables or {}))
    return found if _fits(pattern, tensor, found) else None


def _fits(pattern: Pattern, tensor: Tensor, found: Match) -> bool:
    tensor = source(tensor)
    if isinstance(pattern, Op):
        inputs = list(tensor.op.inputs)
        if operation_type(tensor) != pattern.type or len(inputs) != len(pattern.inputs):
            return False
        found.operations[pattern.type] = tensor.op
        return all(_fits(part, input_tensor, found) for part, input_tensor in zip(pattern.inputs, inputs))
    if isinstance(pattern, Input):
        return found.inputs.setdefault(pattern.name, tensor) is tensor
    if isinstance(pattern, Variable):
        if operation_type(tensor) != "Variable" or tensor.op.name.split("/")[-1] != pattern.name:
            return False
        return found.variables.setdefault(pattern.name, tensor) is tensor

    number = _single_number(tensor)
    if number is None:
        return False
    if isinstance(pattern, Number):
        found.numbers[pattern.name] = number
        return True
    return number == float(np.float32(pattern))


def source(tensor: Tensor) -> Tensor:
    """The earliest tensor that has the same numbers in the same order. Flattening is implied where it is needed."""
    while tensor.op.inputs:
        before = tensor.op.inputs[1 if tensor.op.type == "Split" else 0]  # a Split's first input is its axis
        if not _passes_on(before, tensor):
            break
        tensor = before
    return tensor


def _passes_on(before: Tensor, after: Tensor) -> bool:
    op = after.op
    if op.type in ("Reshape", "Squeeze", "ExpandDims"):
        # A convolution's bias is stored as [1, n, 1, 1] and used as [1, 1, 1, n].
        return after.shape.ndims < 4 or after.shape.as_list()[:3] == [1, 1, 1]
    if op.type == "StridedSlice":  # values[:, 0] of a single column
        return after.shape.ndims == 1 and before.shape.as_list() == [*after.shape.as_list(), 1]
    if op.type == "Cast":
        return after.dtype.name in ("float32", "float64")
    return op.type in ("Identity", "ReadVariableOp", "StopGradient", "Split") and len(op.outputs) == 1


def operation_type(tensor: Tensor) -> str:
    """What computes this tensor, under one name for all versions of TensorFlow. "Split 0/2" is a first half."""
    op = tensor.op
    for attribute, plain in _PLAIN_ATTRIBUTES.items():
        if attribute in op.node_def.attr and op.get_attr(attribute) != plain:
            return f"{op.type} with {attribute} changed"
    if op.type == "Split":
        return f"Split {tensor.value_index}/{len(op.outputs)}"
    return _SYNONYMS.get(op.type, op.type)


def constant(tensor: Tensor) -> np.ndarray | None:
    import tensorflow as tf

    return tf.make_ndarray(tensor.op.get_attr("value")) if tensor.op.type == "Const" else None


def _single_number(tensor: Tensor) -> float | None:
    value = constant(tensor) if tensor.shape.num_elements() == 1 else None
    return None if value is None else np.nan_to_num(value).item()  # JSON has no infinity
