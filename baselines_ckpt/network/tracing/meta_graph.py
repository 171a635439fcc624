"""Read a network from the ``.meta`` of a stock checkpoint, which holds the graph but does not say where the policy is.

A graph has a policy several times over, for acting and for training. The first is the one that acts.
"""

from __future__ import annotations

import dataclasses

import numpy as np

from ...checkpoint import Checkpoint
from ...protocols.tensorflow import Graph, Tensor
from ...storage import files
from .. import roles
from ..description import heads
from ..description.layers import ACTIVATIONS, Dense, Layers
from ..description.schema import ActionBounds, Network
from ..graphs import guard
from . import formulas, tracer
from .patterns import constant, match, operation_type, source

#: A collection in each ``.meta`` that ``convert`` wrote. Its network may be a guess, and so is no evidence.
REBUILT = "rebuilt_by_baselines_ckpt"


def beside(weights: Checkpoint) -> bytes | None:
    """The content of the save's ``.meta``, if that holds the graph that was trained."""
    if weights.path is None or weights.format != "ckpt":
        return None
    content = files.read_or_empty(weights.path + ".meta")
    return content if b"MatMul" in content and REBUILT.encode() not in content else None


def imported(content: bytes) -> Graph:
    """The graph, which is only looked at and never run. Raises Custom, or ImportError without TensorFlow."""
    import tensorflow

    tf = tensorflow.compat.v1
    meta = tf.MetaGraphDef.FromString(content)
    part, culprit = guard.part_to_look_at(meta.graph_def)
    if culprit is not None:
        raise tracer.Custom(f"the operation {culprit}")
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(part, name="")
    return graph


class SavedGraph:
    """Its methods raise ``tracer.Custom`` for an operation that is no known layer."""

    def __init__(self, graph: Graph) -> None:
        self._tensors = [op.outputs[0] for op in graph.get_operations() if op.outputs]
        self._dense_outputs: dict[str, Tensor] = {}
        for tensor in self._of_type("Add"):
            for pattern in formulas.DENSE:
                found = match(pattern, tensor)
                if found:
                    self._dense_outputs.setdefault(tracer.layer_scope(found), tensor)

    def network_like(self, guess: Network) -> Network | None:
        """The network that ends in the same dense layers as one that was guessed from the variables' names."""
        policy = self._last_dense(guess.shared + guess.policy)
        value = None if guess.value is None else self._last_dense(guess.value)
        if policy is None or (value is None and guess.value is not None):
            return None
        if isinstance(guess.head, heads.Deterministic):
            return _actor(policy)
        return tracer.trace_back(self.distribution(guess) or guess.head, policy, value)

    def distribution(self, guess: Network) -> heads.Head | None:
        """The head, if the graph draws actions from the guessed network in a way that is known."""
        policy = self._last_dense(guess.shared + guess.policy)
        return None if policy is None else self._drawn_from(policy)

    def only_policy(self) -> Network | None:
        """For variables whose names tell nothing: the one network from which actions are drawn, without its critic."""
        found = []
        for scope, output in self._dense_outputs.items():
            head = None if roles.original_of(scope) else self._drawn_from(output)
            if head is not None:
                found.append((head, output))
        if len(found) != 1:
            return None
        head, output = found[0]
        return tracer.trace_back(head, output, None)

    def _drawn_from(self, scores: Tensor) -> heads.Head | None:
        for action in self._of_type("ArgMax", "Add", "Cast"):
            head = tracer.distribution(scores, action)
            if head is not None:
                return head
        return None

    def _last_dense(self, branch: Layers) -> Tensor | None:
        scopes = [layer.scope for layer in branch if isinstance(layer, Dense)]
        return self._dense_outputs.get(scopes[-1]) if scopes else None

    def _of_type(self, *types: str) -> list[Tensor]:
        return [tensor for tensor in self._tensors if operation_type(tensor) in types]


def _actor(scores: Tensor) -> Network:
    """ddpg's. Stock Baselines scales its action outside the graph, but many forks do so inside."""
    users = [op for op in scores.consumers() if op.type.lower() in ACTIVATIONS]
    action = users[0].outputs[0] if users else scores
    network = tracer.trace_back(heads.Deterministic(), action, None)
    for op in action.consumers():
        if op.type == "Mul":
            factors = [constant(source(tensor)) for tensor in op.inputs if tensor is not action]
            if factors and factors[0] is not None:
                high = np.broadcast_to(factors[0].ravel(), action.shape.as_list()[1:])
                return dataclasses.replace(network, action_bounds=ActionBounds.from_arrays(-high, high))
    return network
