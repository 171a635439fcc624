"""A frozen graph between the inputs and the outputs of an exported policy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Mapping, Sequence

import numpy as np

from ...network.description import heads
from ...network.description.heads import Port
from ...network.graphs import guard, nodes
from ...network.graphs.acting import Acting, State
from ...network.graphs.choice import Choice
from ...network.graphs.nodes import Nodes
from ...network.policy.operations import Arithmetic, Clip, Operation
from ..tensorflow_backend.graph import PolicyGraph
from .layouts import Layout

if TYPE_CHECKING:
    from tensorflow import Tensor
    from tensorflow.compat.v1 import GraphDef

#: What the names of the source's nodes start with.
SCOPE = "source"
NORMALISED = "normalised_obs"


@dataclass(frozen=True)
class Wrapper:
    graph: Nodes
    library: GraphDef
    acting: Acting
    #: For each tensor that is fed with rows.
    layouts: Mapping[str, Layout]
    batch: int
    inputs: Sequence[Port]
    normalise: Sequence[Operation]
    stretch: Sequence[Arithmetic | Clip]
    #: Without one, the action is the graph's own tensor.
    choice: Choice | None = None
    #: How many numbers each of ``fetched`` has in a row. Until that is known, those are the outputs as they are.
    sizes: Mapping[str, int] | None = None

    @property
    def fetched(self) -> list[str]:
        choosing = [*self.choice.scores, *self.choice.deviation] if self.choice else [self.acting.action]
        return [*choosing, *self.acting.fetched[1:]]

    def build(self, rows: int | None) -> tuple[GraphDef, list[Port]]:
        """For the graph's own batch, for one row, which is repeated to fill that, or with None for any batch."""
        tf = nodes.tensorflow()
        with tf.Graph().as_default() as graph:
            inputs = {port.name: tf.placeholder(port.dtype, [rows, *port.shape], port.name) for port in self.inputs}
            # In ONNX no name outside a loop may be one inside it, so every operation gets a scope.
            with tf.name_scope("normalise"):
                observation = PolicyGraph().run(self.normalise, inputs["obs"])
            inputs["obs"] = tf.identity(observation, NORMALISED) if self.normalise else observation
            repeats = self.batch // rows if rows else 1
            with tf.name_scope("inputs"):
                if repeats > 1:
                    inputs = {name: tf.tile(x, [repeats] + [1] * (x.shape.ndims - 1)) for name, x in inputs.items()}
                fed = self._fed(inputs, rows and self.batch)
            tensors = guard.add_to_default_graph(self.source(rows and self.batch), fed, self.fetched, SCOPE)
            results = {f"raw_{at}": tensor for at, tensor in enumerate(tensors)}
            if self.sizes:
                with tf.name_scope("outputs"):
                    results = self._results(dict(zip(self.fetched, tensors)))
                    results = {name: x[:1] if repeats > 1 else x for name, x in results.items()}
            results = {name: tf.identity(x, name) for name, x in results.items()}
        shapes = {name: x.shape.as_list()[1:] for name, x in results.items() if self.sizes}
        built, ends = graph.as_graph_def(), [*results, *inputs]
        needed = nodes.graph_def(nodes.behind({node.name: node for node in built.node}, ends), built)
        return needed, [Port(name, x.dtype.name, tuple(shapes.get(name, ()))) for name, x in results.items()]

    def _fed(self, inputs: Mapping[str, Tensor], batch: int | None) -> dict[str, Tensor]:
        tf, acting = nodes.tensorflow(), self.acting
        rows = {acting.observation: inputs["obs"]}
        if acting.states:
            memory = inputs["state"] * (1 - tf.reshape(inputs["mask"], [-1, 1]))
            parts = tf.split(memory, [self.layouts[state.fed].size for state in acting.states], axis=1)
            # The exported state is what the graph's differs by from its first, so that zeros start an episode.
            rows.update({state.fed: self._shifted(part, state, 1) for state, part in zip(acting.states, parts)})
        constants = {**acting.feeds, **({acting.mask: 0} if acting.mask else {})}
        for name in filter(self.layouts.__contains__, constants):
            row = self.layouts[name].first_row(np.asarray(constants[name], np.float32)).astype(np.float32)
            rows[name] = tf.tile(row[None], [batch or tf.shape(inputs["obs"])[0], 1])
        return {name: self.layouts[name].tensor(each, batch) for name, each in rows.items()}

    def _shifted(self, rows: Tensor, state: State, sign: int) -> Tensor:
        if state.initial is None or not state.initial.any():
            return rows
        return rows + sign * self.layouts[state.fed].first_row(state.initial).astype(np.float32)

    def _results(self, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        tf, maths, acting, sizes = nodes.tensorflow(), PolicyGraph(), self.acting, self.sizes or {}

        def rows(tensor: Tensor, name: str) -> Tensor:
            is_ready = tensor.shape.ndims == 2 and tensor.shape.as_list()[1] == sizes[name]
            tensor = tf.cast(tensor, tf.float32 if tensor.dtype.is_floating else tf.int64)
            return tensor if is_ready else tf.reshape(tensor, [-1, sizes[name]])

        if self.choice is None:
            action = rows(tensors[acting.action], acting.action)
            results = {"action": action if action.dtype.is_floating or sizes[acting.action] > 1 else action[:, 0]}
        else:
            head, names, deviation, to_action = self.choice
            parts = [rows(tensors[name], name) for name in names]
            scores = parts[0] if len(parts) == 1 else tf.concat(parts, 1)
            results = {"action": maths.run(to_action, head.choose(maths, scores)), head.gives[0]: scores}
            if isinstance(head, (heads.Gaussian, heads.SquashedGaussian)):
                product = tf.ones_like(tensors[names[0]])
                for name in deviation:
                    product *= tensors[name]
                results["logstd"] = rows(tf.log(tf.abs(product)), names[0])
        results["action"] = maths.run(self.stretch, results["action"])
        if acting.value:
            results["value"] = tf.reshape(rows(tensors[acting.value], acting.value), [-1])
        if acting.states:
            parts = []
            for state in acting.states:
                part = tf.cast(self.layouts[state.fed].rows(tensors[state.fetched]), tf.float32)
                parts.append(self._shifted(part, state, -1))
            results["next_state"] = maths.concat(parts)
        return results

    def source(self, batch: int | None) -> GraphDef:
        """The nodes that are needed, with placeholders for this batch."""
        graph = nodes.behind(self.graph, self.fetched)
        for tensor, (shape, axis, dtype) in self.layouts.items():
            lengths = shape if axis is None else [*shape[:axis], batch, *shape[axis:]]
            graph[nodes.node_name(tensor)] = nodes.placeholder(nodes.node_name(tensor), dtype, lengths)
        return nodes.graph_def(graph, self.library)
