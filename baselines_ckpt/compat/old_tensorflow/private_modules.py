"""Put back what old libraries took from the modules below `tensorflow.python`, where it has only moved."""

from __future__ import annotations

import operator
import sys

import tensorflow.compat.v1 as tf

from .. import private_names
from ._submodules import layers

# For each module, the names that `tf.compat.v1` still has.
_NOW_PUBLIC = {
    "framework.graph_util": ["graph_util.convert_variables_to_constants"],
    "framework.ops": [
        *("IndexedSlices", "Tensor", "convert_to_tensor_or_indexed_slices"),
        "register_tensor_conversion_function",
    ],
    "ops.array_ops": ["stack", "unstack"],
    "ops.control_flow_ops": ["Assert", "case", "cond", "switch_case", "while_loop"],
    "ops.nn": ["nn.bidirectional_dynamic_rnn", "nn.dynamic_rnn", "nn.raw_rnn", "nn.static_rnn"],
    "ops.random_ops": ["random_crop"],
    "ops.standard_ops": ["is_variable_initialized", "random_crop", "stack", "unstack"],
    "ops.variables": ["is_variable_initialized"],
}


def restore() -> None:
    """This only adds names. One that is still missing afterwards is an error when old code asks for it."""
    for module, names in _NOW_PUBLIC.items():
        for name in names:
            _add(module, name.rpartition(".")[2], operator.attrgetter(name)(tf))

    _add("framework.tensor_shape", "scalar", lambda: tf.TensorShape([]))
    _add("framework.tensor_shape", "vector", lambda length: tf.TensorShape([length]))
    _add("framework.tensor_shape", "matrix", lambda rows, cols: tf.TensorShape([rows, cols]))
    _add("ops.variable_scope", "variable", tf.Variable)
    _add("ops.variables", "VariableV1", tf.Variable)
    _add("ops.variables", "RefVariable", getattr(private_names.module("ops.ref_variable"), "RefVariable", None))
    _add("util.nest", "is_sequence", tf.nest.is_nested)

    training_ops = private_names.module("training.training_ops") or private_names.module("ops.gen_training_ops")
    if training_ops is not None:
        sys.modules["tensorflow.python.training.training_ops"] = training_ops
        _add("training", "training_ops", training_ops)

    normalization = private_names.module("layers.normalization")
    if normalization is not None:  # It looks for its layers where tf-keras does not have them.
        normalization.normalization = layers


def _add(module: str, name: str, value: object) -> None:
    found = private_names.module(module)
    if found is not None and value is not None:
        vars(found).setdefault(name, value)
