"""The tensors of a training graph that could be a policy's output: where a last layer leads, short of a loss."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Iterable, NamedTuple, Sequence

import numpy as np

from ..errors import UnusableNetwork
from . import draws, freezing, guard, nodes
from .acting import Acting
from .sources import Source

if TYPE_CHECKING:
    from tensorflow.compat.v1 import NodeDef

# What a candidate holds.
CHOICE = "choice"  # whole numbers
DRAWN = "drawn"  # a mean with noise
BOUNDED = "bounded"  # what a tanh or a sigmoid gives
SCORES = "scores"  # a number for each action
NUMBERS = "numbers"  # anything else

_LAYERS = ("MatMul", "BatchMatMul", "BatchMatMulV2", "Conv2D", "Conv3D", "DepthwiseConv2dNative", "Einsum")
_CHOOSING = ("ArgMax", "Multinomial")
_SQUASHING = ("Tanh", "Sigmoid")
_ARITHMETIC = (*nodes.ADDITIONS, "Sub", "Mul", "RealDiv", "Maximum", "Minimum", "ClipByValue")
_FINISHING = (*nodes.RESHAPES, *_SQUASHING, "BiasAdd", "Softmax", "Relu", "Softplus")
_COPY = re.compile(r"(?i)target|tp1|next|perturbed|adaptive|(\b|_)(old|targ?(\b|_))")
_OF_TRAINING = re.compile(r"(^|/)gradients(_\d+)?/")


class Candidate(NamedTuple):
    tensor: str
    kind: str
    width: int | None  # the numbers for one observation

    @property
    def is_critic(self) -> bool:
        return self.kind == NUMBERS and self.width == 1


def default_feed(placeholder: NodeDef) -> object:
    """The value with which a policy acts, if the placeholder has a name that tells."""
    if nodes.stated_dtype(placeholder).kind == "b":
        return False if re.search(r"(?i)train|phase|stochastic", placeholder.name) else None
    return 1.0 if re.search(r"(?i)keep_?(prob|rate)", placeholder.name) else None


class Survey:
    """The forward part of a graph."""

    def __init__(self, source: Source) -> None:
        self._source = source
        of_training = nodes.after(source.nodes, filter(_OF_TRAINING.search, source.nodes))
        self._graph = graph = {name: node for name, node in source.nodes.items() if name not in of_training}
        self._readers = nodes.readers(graph)
        inputs = [name for name in nodes.named(graph, "Placeholder") if self._may_be_data(graph[name])]
        self._observed = self._after(inputs)
        self._random = self._after(draws.names(graph))
        self._layers = {name for name in nodes.named(graph, *_LAYERS) if len(self._observed_operands(name)) == 1}
        self._noise = self._short_of_layers(nodes.named(graph, *draws.NORMAL))
        self._hidden = set(self.behind([tensor for name in self._layers for tensor in graph[name].input], []))
        #: The placeholders that reach a layer. The others hold what the network learns from.
        self.observations = [name for name in inputs if self._after([name]) & self._layers]
        self._of_loss = self._after(set(inputs) - set(self.observations))

    @staticmethod
    def _may_be_data(placeholder: NodeDef) -> bool:
        is_scalar = nodes.stated_shape(placeholder) == [] and "_output_shapes" in placeholder.attr
        return not is_scalar and default_feed(placeholder) is None

    def _after(self, names: Iterable[str]) -> set[str]:
        return nodes.reachable(names, self._readers.__getitem__)

    def _short_of_layers(self, names: Iterable[str]) -> set[str]:
        return nodes.reachable(names, lambda name: set(self._readers[name]) - self._layers)

    def _observed_operands(self, name: str) -> list[str]:
        return [each for each in map(nodes.node_name, nodes.operands(self._graph[name])) if each in self._observed]

    def behind(self, tensors: Iterable[str], fed: Iterable[str]) -> list[str]:
        """The nodes that these tensors are computed from, if the others are fed."""
        graph, stops = self._source.nodes, set(map(nodes.full_name, fed))

        def inputs(name: str) -> list[str]:
            return [nodes.node_name(each) for each in nodes.operands(graph[name]) if nodes.full_name(each) not in stops]

        found = nodes.reachable(map(nodes.node_name, tensors), inputs)
        return [name for name in graph if name in found]

    def unfed(self, tensors: Iterable[str], fed: Iterable[str]) -> list[str]:
        return [name + ":0" for name in self.behind(tensors, fed) if self._source.nodes[name].op == "Placeholder"]

    def inputs_of(self, tensor: str) -> list[str]:
        return [name for name in self.unfed([tensor], []) if nodes.node_name(name) in self.observations]

    def is_copy(self, tensor: str) -> bool:
        """Whether it has the names of a target network, or takes the next observation."""
        names = [
            name for name in self.behind([tensor], []) if name in self._source.trainable or name in self._source.weights
        ]
        return any(map(_COPY.search, [tensor, *self.inputs_of(tensor), *names]))

    def label(self, label: str) -> str | None:
        tensor = self._source.labels.get(label, label)
        return nodes.full_name(tensor) if nodes.node_name(tensor) in self._graph else None

    def is_computed(self, tensor: str) -> bool:
        is_labelled = tensor in map(nodes.full_name, self._source.labels.values())
        is_placeholder = self._graph[nodes.node_name(tensor)].op == "Placeholder"
        return not is_placeholder and (is_labelled or bool(self._layers_behind(tensor)))

    def _layers_behind(self, tensor: str) -> set[str]:
        return self._layers.intersection(self.behind([tensor], []))

    def shape(self, tensor: str) -> list[int | None] | None:
        """A frozen graph seldom states its shapes, so TensorFlow works them out."""
        node = self._source.nodes[nodes.node_name(tensor)]
        if "_output_shapes" in node.attr or node.op == "Placeholder":
            return nodes.stated_shape(node, nodes.output_index(tensor))
        try:
            graph, _ = freezing.cut(self._source, Acting(self.unfed([tensor], [])[0], tensor))
            graph = draws.likeliest(freezing.frozen(graph, self._source, {}, [tensor]), 0)
            shape = guard.imported(nodes.graph_def(graph, self._source.graph_def)).get_tensor_by_name(tensor).shape
        except guard.failures(UnusableNetwork):  # said better once the tensor is chosen
            return None
        return None if shape.ndims is None else shape.as_list()

    def width(self, tensor: str) -> int | None:
        shape = self.shape(tensor)
        if shape is None:
            return None
        inputs = [self.shape(name) or [None] for name in self.inputs_of(tensor)]
        has_batch = len(shape) != 1 or shape[0] in (None, *(each[0] for each in inputs if len(each) > 1))
        return int(np.prod([length or 1 for length in shape[has_batch:]]))

    def described(self, tensor: str) -> str:
        shape = self.shape(tensor)
        return tensor if shape is None else f"{tensor} [{', '.join(str(length or '?') for length in shape)}]"

    def candidate(self, tensor: str) -> Candidate:
        name = nodes.node_name(tensor)
        tail = [each for each in self.behind([tensor], []) if each in self._observed and each in self._graph]
        last_layers = [
            each for each in self._layers.intersection(tail) if len(self._after([each]) & self._layers & set(tail)) == 1
        ]
        tail = list(self._after(last_layers).intersection(tail))
        ops = {self._graph[each].op for each in tail}
        if (ops & {*_CHOOSING, *draws.COMPARISONS} and "Select" not in ops) or ops & set(_CHOOSING):
            kind = CHOICE
        elif nodes.origin(self._source.nodes, tensor).op in ("Softmax", "LogSoftmax") or self._is_scored(name):
            kind = SCORES
        elif any(self._adds_noise(each) for each in tail):
            kind = DRAWN
        else:
            kind = BOUNDED if ops & set(_SQUASHING) else NUMBERS
        return Candidate(nodes.full_name(tensor), kind, self.width(nodes.full_name(tensor)))

    def _is_scored(self, name: str) -> bool:
        """Whether the graph takes the best of its numbers, or picks one by an action, as a Q-learner's loss does."""
        for reader in (self._graph[each] for each in self._readers.get(name, [])):
            picks = reader.op == "Mul" and any(nodes.origin(self._graph, each).op == "OneHot" for each in reader.input)
            if picks or reader.op in ("Max", "Softmax", "GatherNd", *_CHOOSING) or "CrossEntropy" in reader.op:
                return True
        return False

    def _adds_noise(self, name: str) -> bool:
        means = set(self._observed_operands(name)) - self._noise
        return self._graph[name].op in nodes.ADDITIONS and name in self._noise and bool(means)

    def candidates(self) -> list[Candidate]:
        if self._source.signature_outputs:
            return [self.candidate(tensor) for tensor in self._source.signature_outputs]
        starts = {name for name in self._layers if name not in self._hidden or self._feeds_critic(name)} - self._of_loss
        tail = self._after(starts) - self._of_loss
        choosing = {name for name in tail if self._graph[name].op in _CHOOSING or self._adds_noise(name)}
        outputs = starts | (choosing - self._hidden)
        while True:
            further = {
                name
                for each in outputs
                for name in self._readers[each]
                if name in tail and self._continues(name, outputs)
            }
            if further <= outputs:
                break
            outputs |= further
        outputs -= {name for name in outputs if self._graph[name].op == "Mean"}
        last = [name for name in self._graph if name in outputs and not outputs.intersection(self._readers[name])]
        return [self.candidate(name) for name in last]

    def _continues(self, name: str, outputs: set[str]) -> bool:
        """Whether a node only finishes an output. Dueling heads subtract a mean, and add two outputs."""
        node, operands = self._graph[name], self._observed_operands(name)
        if not outputs.issuperset(operands):
            return False
        if node.op in _FINISHING:
            return True
        if node.op == "Mean":
            return any(self._graph[each].op == "Sub" for each in self._readers[name])
        if len(operands) > 1:
            near = [name, *operands, *self._readers[name]]
            is_dueling = any(
                self._graph[other].op == "Mean" for each in near for other in self._observed_operands(each)
            )
            return node.op in (*nodes.ADDITIONS, "Sub") and is_dueling
        goes_to_loss = any(self._graph[each].op in ("Log", "Square", "Pow") for each in self._readers[name])
        is_bias = self._graph[operands[0]].op in _LAYERS
        is_probability = nodes.origin(self._graph, operands[0]).op == "Softmax"
        return node.op in _ARITHMETIC and not is_probability and (is_bias or not goes_to_loss)

    def _feeds_critic(self, layer: str) -> bool:
        """Whether a layer's squashed output is joined with the observation again, and only gives one number."""
        near = nodes.reachable(
            [layer],
            lambda name: [
                each for each in self._readers[name] if self._graph[each].op in (*_FINISHING, *nodes.ADDITIONS)
            ],
        )
        if not any(self._graph[name].op in _SQUASHING for name in near):
            return False
        later = self._after([layer])
        beyond = self._after(self._after(later & self._layers - {layer}) & self._layers - set(self._next_layers(layer)))
        joins = [
            name
            for name in later & self._hidden - beyond
            if not later.issuperset(self._observed_operands(name)) and name != layer
        ]
        ends = later & self._layers - self._hidden
        return bool(joins) and all(self.width(name + ":0") == 1 for name in ends)

    def _next_layers(self, layer: str) -> set[str]:
        return (
            nodes.reachable(self._readers[layer], lambda name: [] if name in self._layers else self._readers[name])
            & self._layers
        )

    def distinct(self, found: Sequence[Candidate]) -> list[Candidate]:
        """Without those that a choice or a draw is made from, or that choose again from the same scores."""
        layers = {each: self._layers_behind(each.tensor) for each in found}
        deciding = [each for each in found if each.kind in (CHOICE, DRAWN)]
        deciding.sort(key=lambda each: nodes.node_name(each.tensor) not in self._random)

        def is_repeated(each: Candidate) -> bool:
            if each.kind == DRAWN:
                return False
            if each.kind == CHOICE:
                return any(
                    layers[other] == layers[each] and other.width == each.width
                    for other in deciding[: deciding.index(each)]
                )
            return any(layers[each] <= layers[other] for other in deciding)

        return [each for each in found if not is_repeated(each)]
