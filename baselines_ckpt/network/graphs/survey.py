"""Questions about the forward part of a training graph: its inputs, its layers and its shapes."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Iterable

import numpy as np

from ..errors import UnusableNetwork
from . import draws, freezing, guard, nodes
from .acting import Acting
from .sources import Source

if TYPE_CHECKING:
    from tensorflow.compat.v1 import NodeDef


def default_feed(placeholder: NodeDef) -> object:
    """The value with which a policy acts, if the placeholder has a name that tells."""
    if nodes.stated_dtype(placeholder).kind == "b":
        return False if re.search(r"(?i)train|phase|stochastic", placeholder.name) else None
    return 1.0 if re.search(r"(?i)keep_?(prob|rate)", placeholder.name) else None


def _may_be_data(placeholder: NodeDef) -> bool:
    is_setting = nodes.stated_shape(placeholder) == [] or nodes.stated_dtype(placeholder).kind == "b"
    return not is_setting and default_feed(placeholder) is None


class Survey:
    """Its sets hold the names of nodes."""

    def __init__(self, source: Source) -> None:
        self.source = source
        backward = nodes.of_gradients(source.nodes)
        self.graph = graph = {name: node for name, node in source.nodes.items() if name not in backward}
        self.readers = nodes.readers(graph)
        inputs = [name for name in nodes.named(graph, "Placeholder") if _may_be_data(graph[name])]
        self.observed = self.after(inputs)
        self.random = self.after(draws.names(graph))
        self.layers = {name for name in nodes.named(graph, *nodes.LAYERS) if len(self.observed_operands(name)) == 1}
        self.noise = self.short_of_layers(nodes.named(graph, *draws.NORMAL))
        #: All that leads to a layer.
        self.hidden = set(self.behind(tensor for name in self.layers for tensor in nodes.operands(graph[name])))
        #: The placeholders that reach a layer. The others hold what the network learns from.
        self.observations = {name for name in inputs if self.after([name]) & self.layers}
        self.of_loss = self.after(set(inputs) - self.observations)

    def after(self, names: Iterable[str]) -> set[str]:
        return nodes.reachable(names, self.readers.__getitem__)

    def short_of_layers(self, names: Iterable[str]) -> set[str]:
        return nodes.reachable(names, lambda name: set(self.readers[name]) - self.layers)

    def behind(self, tensors: Iterable[str], fed: Iterable[str] = ()) -> list[str]:
        """The nodes that these tensors are computed from, if the others are fed."""
        graph, stops = self.source.nodes, set(map(nodes.full_name, fed))

        def inputs(name: str) -> list[str]:
            return [nodes.node_name(each) for each in nodes.operands(graph[name]) if nodes.full_name(each) not in stops]

        found = nodes.reachable(map(nodes.node_name, tensors), inputs)
        return [name for name in graph if name in found]

    def observed_operands(self, name: str) -> list[str]:
        return [each for each in map(nodes.node_name, nodes.operands(self.graph[name])) if each in self.observed]

    def reading_ops(self, name: str) -> set[str]:
        return {self.graph[reader].op for reader in self.readers.get(name, [])}

    def layers_behind(self, tensor: str) -> set[str]:
        return self.layers.intersection(self.behind([tensor]))

    def variables_behind(self, tensor: str) -> list[str]:
        return [name for name in self.behind([tensor]) if self.source.nodes[name].op in nodes.VARIABLES]

    def unfed(self, tensors: Iterable[str], fed: Iterable[str] = ()) -> list[str]:
        return [name + ":0" for name in self.behind(tensors, fed) if self.source.nodes[name].op == "Placeholder"]

    def inputs_of(self, tensor: str) -> list[str]:
        return [name for name in self.unfed([tensor]) if nodes.node_name(name) in self.observations]

    def label(self, label: str) -> str | None:
        """The tensor that a signature, a collection or the graph itself calls so."""
        tensor = self.source.labels.get(label, label)
        return nodes.full_name(tensor) if nodes.node_name(tensor) in self.graph else None

    def shape(self, tensor: str) -> list[int | None] | None:
        """A frozen graph seldom states its shapes, so TensorFlow works them out."""
        node = self.source.nodes[nodes.node_name(tensor)]
        if "_output_shapes" in node.attr or node.op == "Placeholder":
            return nodes.stated_shape(node, nodes.output_index(tensor))
        try:
            graph, _ = freezing.cut(self.source, Acting(self.unfed([tensor])[0], tensor))
            graph = draws.likeliest(freezing.frozen(graph, self.source, {}, [tensor]), 0)
            shape = guard.imported(nodes.graph_def(graph, self.source.graph_def)).get_tensor_by_name(tensor).shape
        except guard.failures(UnusableNetwork):  # said better once the tensor is chosen
            return None
        return None if shape.ndims is None else shape.as_list()

    def width(self, tensor: str) -> int | None:
        """How many numbers it has for one observation."""
        shape = self.shape(tensor)
        if shape is None:
            return None
        inputs = [self.shape(name) or [] for name in self.inputs_of(tensor)]
        batches = [each[0] for each in inputs if len(each) > 1]
        has_fixed_batch = None not in shape and (len(shape) > 1 or any(length in batches for length in shape))
        return int(np.prod([length or 1 for length in shape[has_fixed_batch:]]))

    def described(self, tensor: str) -> str:
        shape = self.shape(tensor)
        return tensor if shape is None else f"{tensor} [{', '.join(str(length or '?') for length in shape)}]"
