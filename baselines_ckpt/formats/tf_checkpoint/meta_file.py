"""A ``.meta`` for weights that come without a graph: a variable for each array, and a Saver for them all.

The nodes are those that ``tf.Variable`` and ``tf.train.Saver`` would make. They are written straight into the proto,
because those classes take milliseconds for each variable.
"""

from __future__ import annotations

import re
from typing import Mapping, NamedTuple, Sequence

from ...checkpoint import Checkpoint
from ...errors import require


class _Variable(NamedTuple):
    node: str
    dtype: int


def variables_graph(weights: Checkpoint) -> bytes:
    graph = _Graph()
    nodes = [graph.free_name(_legal(name)) for name in weights]  # first, so that no helper takes a variable's name
    variables = {}
    for node, (name, array) in zip(nodes, weights.items()):
        variables[name] = graph.add_variable(node, array.dtype.name, array.shape)
    graph.add_saver(variables)
    return graph.serialised()


def _legal(name: str) -> str:
    """A name that a graph accepts. The checkpoint itself keeps the real one."""
    legal = re.sub(r"[^A-Za-z0-9_./-]|/$", "_", name)
    return "." + legal if legal.startswith(("_", "/", "-")) else legal


class _Graph:
    def __init__(self) -> None:
        self._tf = require("tensorflow", extra="tensorflow", purpose="writing a TensorFlow checkpoint").compat.v1
        self._names = self._tf.Graph()
        self._meta = self._tf.MetaGraphDef()
        self._meta.meta_info_def.tensorflow_version = self._tf.__version__
        self._meta.graph_def.versions.producer = self._tf.GRAPH_DEF_VERSION

    def free_name(self, name: str) -> str:
        return str(self._names.unique_name(name))

    def serialised(self) -> bytes:
        return bytes(self._meta.SerializeToString(deterministic=True))

    def add_variable(self, node: str, dtype_name: str, shape: Sequence[int]) -> _Variable:
        from tensorflow.core.framework.variable_pb2 import VariableDef

        dtype = self._tf.as_dtype(dtype_name).as_datatype_enum
        same_type = {"T": {"type": dtype}}
        type_and_shape = {"dtype": {"type": dtype}, "shape": {"shape": {"dim": [{"size": size} for size in shape]}}}
        # The initial value is left open: a constant would put a second copy of the weights into the file.
        initial = self._add(f"{node}/initial_value", "Placeholder", [], type_and_shape)
        self._add_as(node, "VariableV2", [], type_and_shape)
        description = VariableDef(
            variable_name=f"{node}:0",
            initial_value_name=f"{initial}:0",
            initializer_name=self._add(f"{node}/Assign", "Assign", [node, initial], same_type),
            snapshot_name=self._add(f"{node}/read", "Identity", [node], same_type) + ":0",
            trainable=True,
        )
        for collection in ("variables", "trainable_variables"):
            self._meta.collection_def[collection].bytes_list.value.append(description.SerializeToString())
        return _Variable(node, dtype)

    def add_saver(self, variables: dict[str, _Variable]) -> None:
        text = {"type": self._tf.string.as_datatype_enum}
        dtypes = {"dtypes": {"list": {"type": [variable.dtype for variable in variables.values()]}}}
        default = self._add_text("save/filename", "model")
        path = self._add("save/Const", "PlaceholderWithDefault", [default], {"dtype": text, "shape": {"shape": {}}})
        names = self._add_text("save/tensor_names", list(variables))
        slices = self._add_text("save/shape_and_slices", [""] * len(variables))

        nodes = [variable.node for variable in variables.values()]
        save = self._add("save/SaveV2", "SaveV2", [path, names, slices, *nodes], dtypes)
        saved = self._add("save/control_dependency", "Identity", [path, f"^{save}"], {"T": text})

        restore = self._add("save/RestoreV2", "RestoreV2", [path, names, slices], dtypes)
        assignments = []
        for position, (node, dtype) in enumerate(variables.values()):
            assignment = self._add("save/Assign", "Assign", [node, f"{restore}:{position}"], {"T": {"type": dtype}})
            assignments.append(f"^{assignment}")

        saver = self._meta.saver_def
        saver.filename_tensor_name, saver.save_tensor_name = f"{path}:0", f"{saved}:0"
        saver.restore_op_name = self._add("save/restore_all", "NoOp", assignments, {})
        saver.version, saver.keep_checkpoint_every_n_hours = saver.V2, 10_000

    def _add_text(self, name: str, text: str | list[str]) -> str:
        tensor = self._tf.make_tensor_proto(text, self._tf.string)
        return self._add(name, "Const", [], {"dtype": {"type": tensor.dtype}, "value": {"tensor": tensor}})

    def _add(self, name: str, op: str, inputs: Sequence[str], attributes: Mapping[str, Mapping[str, object]]) -> str:
        return self._add_as(self.free_name(name), op, inputs, attributes)

    def _add_as(self, name: str, op: str, inputs: Sequence[str], attributes: Mapping[str, Mapping[str, object]]) -> str:
        """``attributes`` holds the fields of each AttrValue."""
        node = self._meta.graph_def.node.add(name=name, op=op, input=inputs)
        for key, fields in attributes.items():
            node.attr[key].CopyFrom(self._tf.AttrValue(**fields))
        return name
