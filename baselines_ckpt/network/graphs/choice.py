"""The distribution that a graph takes its action from. What is found here is believed only once it has been run."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Sequence

import numpy as np

from ..description import heads
from ..policy.operations import Arithmetic
from . import draws, freezing, nodes
from .acting import MEAN, SCORES, Acting
from .nodes import Nodes

if TYPE_CHECKING:
    from tensorflow.compat.v1 import GraphDef, NodeDef

_MAX_STEPS = 20  # of arithmetic; a stranger's graph may go round in a circle
_AROUND_ACTION = (*nodes.RESHAPES, "StridedSlice", "Transpose")
_OPERATORS = {
    **dict.fromkeys(nodes.ADDITIONS, ("add",)),
    **dict.fromkeys(("Mul", "RealDiv"), ("multiply",)),
    "Minimum": ("minimum",),
    "Maximum": ("maximum",),
    "ClipByValue": ("maximum", "minimum"),
}


class Choice(NamedTuple):
    head: heads.Head
    #: Logits, Q values or a mean. There are several for a MultiCategorical, whose sizes are not yet known.
    scores: Sequence[str]
    #: The tensors whose product is the standard deviation.
    deviation: Sequence[str] = ()
    to_action: Sequence[Arithmetic] = ()


def find(graph: Nodes, library: GraphDef, acting: Acting) -> Choice | None:
    if acting.how == SCORES:
        return _from_scores(graph, acting.action)
    if acting.how == MEAN:
        return Choice(heads.GaussianMean(), [acting.action])
    last = nodes.origin(graph, acting.action, _AROUND_ACTION)
    if last.op in ("Pack", "ConcatV2"):
        parts = nodes.operands(last)[: last.attr["N"].i]
        found = [_discrete(graph, nodes.origin(graph, part, _AROUND_ACTION)) for part in parts]
        scores = [each.scores[0] for each in found if each is not None]
        return Choice(heads.MultiCategorical(()), scores) if len(scores) == len(parts) else None
    return _discrete(graph, last) or _gaussian(graph, library, last)


def _from_scores(graph: Nodes, tensor: str) -> Choice:
    last = nodes.origin(graph, tensor)
    if last.op in ("Softmax", "LogSoftmax"):
        return Choice(heads.Categorical(), [last.input[0]])
    return Choice(heads.QValues(), [tensor])


def _discrete(graph: Nodes, last: NodeDef) -> Choice | None:
    probability = draws.coin(graph, last)
    if probability is not None:
        return Choice(heads.Bernoulli(), [probability.input[0]])
    if last.op == "Multinomial":
        return Choice(heads.Categorical(), [last.input[0]])
    if last.op != "ArgMax":
        return None
    flow, scores = draws.Flow.of(graph), nodes.origin(graph, last.input[0])
    calm = [tensor for tensor in nodes.operands(scores) if nodes.node_name(tensor) not in flow.random]
    if scores.name in flow.random and scores.op in (*nodes.ADDITIONS, "Sub") and calm:  # Gumbel's noise
        return Choice(heads.Categorical(), calm)
    return _from_scores(graph, last.input[0])


def _gaussian(graph: Nodes, library: GraphDef, last: NodeDef) -> Choice | None:
    """mean + deviation * noise, perhaps squashed, and then scaled, shifted or clipped."""
    flow = draws.Flow.of(graph)
    to_action: list[Arithmetic] = []
    for _ in range(_MAX_STEPS):
        if last.name not in flow.random or last.op not in _OPERATORS:
            break
        moving, *others = _random_first(last, flow)
        if not all(freezing.is_constant(graph, tensor) for tensor in others):
            break
        values = [np.squeeze(value) for value in freezing.evaluate(graph, library, others)]
        values = [1 / value if last.op == "RealDiv" else value for value in values]
        pairs = zip(_OPERATORS[last.op], values)
        to_action[:0] = [Arithmetic(each, "action_" + each, np.asarray(value, np.float32)) for each, value in pairs]
        last = nodes.origin(graph, moving, _AROUND_ACTION)

    is_squashed = last.op == "Tanh"
    total = nodes.origin(graph, last.input[0]) if is_squashed else last
    if total.op not in nodes.ADDITIONS:
        return None
    noise, mean = _random_first(total, flow)
    deviation = _factors(graph, noise, flow)
    if deviation is None or nodes.node_name(mean) in flow.random:
        return None
    head = heads.SquashedGaussian(-1e38, 1e38) if is_squashed else heads.Gaussian("")
    return Choice(head, [mean], deviation, to_action)


def _random_first(node: NodeDef, flow: draws.Flow) -> list[str]:
    return sorted(nodes.operands(node), key=lambda tensor: nodes.node_name(tensor) not in flow.random)


def _factors(graph: Nodes, tensor: str, flow: draws.Flow) -> list[str] | None:
    """What a standard normal is multiplied by on its way to this tensor. TensorFlow also adds its mean of 0."""
    factors = []
    node = nodes.origin(graph, tensor)
    for _ in range(_MAX_STEPS):
        if node.op not in ("Mul", *nodes.ADDITIONS) or node.name not in flow.random:
            break
        moving, other = _random_first(node, flow)
        factors += [other] if node.op == "Mul" else []
        node = nodes.origin(graph, moving)
    return factors if node.op == "RandomStandardNormal" else None
