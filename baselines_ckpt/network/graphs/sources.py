"""The graph of a save: its own record, the ``.meta`` beside it, or the SavedModel or frozen graph that it is."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Mapping

import numpy as np

from ...checkpoint import Checkpoint, plain_name
from ...formats import tf_graph
from ...storage import files
from ..tracing import meta_graph
from . import functions, guard, nodes, record
from .acting import Acting
from .nodes import Nodes

if TYPE_CHECKING:
    from tensorflow.compat.v1 import GraphDef, MetaGraphDef


@dataclass(frozen=True)
class Source:
    graph_def: GraphDef
    nodes: Nodes  # with calls inlined
    #: By the name of a variable's node, or of a constant's in a frozen graph.
    weights: Mapping[str, np.ndarray]
    trainable: frozenset[str]
    acting: Acting | None = None
    #: The tensors that signatures and collections give a name to.
    labels: Mapping[str, str] = field(default_factory=dict)
    signature_outputs: tuple[str, ...] = ()


def holds_graph(weights: Checkpoint) -> bool:
    """Whether the save itself does. It needs no TensorFlow to tell."""
    kept = weights.metadata.get(record.KEY)
    return weights.format in tf_graph.FORMATS or (isinstance(kept, dict) and "graph_def" in kept)


def has_graph(weights: Checkpoint) -> bool:
    return holds_graph(weights) or meta_graph.beside(weights) is not None


def read(weights: Checkpoint, prefer_meta: bool) -> Source:
    """A ``.meta`` has the whole graph, so it has tensors to choose from that a record lacks."""
    tf = nodes.tensorflow()
    meta = meta_graph.beside(weights)
    if meta is not None and (prefer_meta or not holds_graph(weights)):
        return _from_meta(tf.MetaGraphDef.FromString(meta), weights)
    if weights.format not in tf_graph.FORMATS:
        content, acting, trainable = record.from_json(weights.metadata[record.KEY])
        source = _from_graph(tf.GraphDef.FromString(content), weights)
        return dataclasses.replace(source, acting=acting, trainable=frozenset(trainable))
    content = bytes(files.read(str(weights.path)))
    if weights.format == tf_graph.FROZEN:
        return _from_graph(tf.GraphDef.FromString(content), weights)
    return _from_meta(tf.MetaGraphDef.FromString(tf_graph.served(content)), weights)


def _from_graph(graph: GraphDef, weights: Checkpoint) -> Source:
    guard.check_count(len(graph.node))
    for node in graph.node:
        # Before version 22, a placeholder left its shape empty unless all of it was known.
        if node.op == "Placeholder" and graph.versions.producer < 22 and not node.attr["shape"].shape.dim:
            node.attr["shape"].shape.unknown_rank = True
    flat = functions.inline_calls({node.name: node for node in graph.node}, graph)
    functions.split_identities(flat)
    # Freezing leaves a variable's name to its constant, and the operation that read it in place.
    reads = [
        node for node in flat.values() if node.op == "Identity" and node.name.endswith(("/read", "/ReadVariableOp"))
    ]
    trainable = {nodes.node_name(node.input[0]) for node in reads} | set(nodes.named(flat, *nodes.VARIABLES))
    return Source(graph, flat, weights, frozenset(name for name in trainable if "moving_" not in name))


def _from_meta(meta: MetaGraphDef, weights: Checkpoint) -> Source:
    from tensorflow.core.framework.variable_pb2 import VariableDef

    source = _from_graph(meta.graph_def, weights)
    restored = {name: weights[key] for name, key in _keys(source.nodes).items() if key in weights}
    listed = meta.collection_def["trainable_variables"].bytes_list.value
    trainable = frozenset(plain_name(VariableDef.FromString(each).variable_name) for each in listed)

    collections = {key: value.node_list.value for key, value in meta.collection_def.items()}
    labels = {key: tensors[0] for key, tensors in collections.items() if len(tensors) == 1}
    outputs = []
    for key, signature in sorted(meta.signature_def.items()):
        if not key.startswith("__"):  # TensorFlow's own
            results = {label: functions.single(source.nodes, info.name) for label, info in signature.outputs.items()}
            labels.update({label: info.name for label, info in signature.inputs.items()}, **results)
            outputs += sorted(results.values())
    return dataclasses.replace(
        source,
        weights={**weights, **restored},
        trainable=trainable or source.trainable,
        labels=labels,
        signature_outputs=tuple(outputs),
    )


def _keys(graph: Nodes) -> dict[str, str]:
    """The name in the checkpoint that the graph's first Saver restores each variable from. It need not be its own."""
    keys: dict[str, str] = {}
    for name in nodes.named(graph, "Assign", "AssignVariableOp"):
        variable, value = graph[name].input[:2]
        last = nodes.origin(graph, value, through=["Identity"])
        if last.op == "RestoreV2":
            while graph[nodes.node_name(value)] is not last:
                value = graph[nodes.node_name(value)].input[0]
            listed = graph[nodes.node_name(last.input[1])].attr["value"].tensor.string_val
            keys.setdefault(nodes.node_name(variable), listed[nodes.output_index(value)].decode())
    return keys
