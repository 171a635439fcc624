"""Put the likeliest outcome in the place of each random draw."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Sequence

import numpy as np

from ..errors import UnusableNetwork
from . import freezing, nodes
from .nodes import Nodes

if TYPE_CHECKING:
    from tensorflow.compat.v1 import GraphDef, NodeDef

NORMAL = ("RandomStandardNormal", "TruncatedNormal")
UNIFORM = "RandomUniform"
COMPARISONS = ("Less", "LessEqual", "Greater", "GreaterEqual")
_INT32, _INT64 = 3, 9  # in types.proto


class Flow(NamedTuple):
    """The nodes whose values depend on the inputs, and those whose values depend on a draw."""

    observed: set[str]
    random: set[str]

    @classmethod
    def of(cls, graph: Nodes) -> Flow:
        return cls(nodes.after(graph, nodes.named(graph, "Placeholder")), nodes.after(graph, names(graph)))


def names(graph: Nodes) -> list[str]:
    return [
        name
        for name, node in graph.items()
        if any(word in node.op for word in ("Random", "TruncatedNormal", "Multinomial"))
    ]


def without_exploration(graph: Nodes, library: GraphDef, outputs: Sequence[str]) -> Nodes:
    """Where chance alone chooses between the network's action and a random one, the network's is taken.

    The first of the outputs is the action.
    """
    graph, conditions = _greedy_selections(graph), freezing.conditions_of(graph)
    observed, random = Flow.of(graph)
    by_chance = [name for name, tensor in conditions.items() if nodes.node_name(tensor) in random - observed]
    if by_chance:
        sides = [freezing.taking(graph, library, dict.fromkeys(by_chance, side)) for side in (False, True)]
        greedy = [side for side in sides if nodes.node_name(outputs[0]) in Flow.of(side).observed]
        graph = freezing.settled(greedy[0], library, outputs) if len(greedy) == 1 else graph
    return nodes.behind(graph, outputs)


def _greedy_selections(graph: Nodes) -> Nodes:
    graph, (observed, random) = dict(graph), Flow.of(graph)
    for name in nodes.named(graph, "Select", "SelectV2"):
        condition, *sides = map(nodes.node_name, nodes.operands(graph[name]))
        greedy = [tensor for tensor in graph[name].input[1:3] if nodes.node_name(tensor) in observed]
        blind = random - observed
        if condition in blind and len(greedy) == 1 and blind & set(sides):
            graph[name] = nodes.new(name, "Identity", greedy, T=graph[name].attr["T"].type)
    return graph


def unexplained(graph: Nodes) -> list[str]:
    """The draws that have no likeliest outcome, such as dropout's. They are harmless only if they change nothing."""
    observed, readers = Flow.of(graph).observed, nodes.readers(graph)
    found = []
    for name in names(graph):
        if graph[name].op not in (*NORMAL, UNIFORM, "Multinomial"):
            raise refusal(graph, [name])
        noise = nodes.reachable([name], lambda each: [other for other in readers[each] if other not in observed])
        meetings = [graph[other] for each in noise for other in readers[each] if other in observed]
        if graph[name].op in NORMAL:  # added to a mean or to weights, perhaps after it is scaled
            is_explained = all(node.op in (*nodes.ADDITIONS, "Sub", "Mul", "MatMul", "BiasAdd") for node in meetings)
        else:
            is_gumbel = sum(graph[each].op == "Log" for each in noise) >= 2
            is_explained = graph[name].op == "Multinomial" or is_gumbel or all(coin(graph, node) for node in meetings)
        if not is_explained or not (meetings or name in observed):
            found.append(name)
    return found


def coin(graph: Nodes, comparison: NodeDef) -> NodeDef | None:
    """The Sigmoid that gives the probability, if this node tosses a coin."""
    sides = [nodes.origin(graph, tensor) for tensor in nodes.operands(comparison)]
    return next((side for side in sides if side.op == "Sigmoid" and comparison.op in COMPARISONS), None)


def refusal(graph: Nodes, draws: list[str]) -> UnusableNetwork:
    return UnusableNetwork(
        f"its action depends on the draw {graph[draws[0]].op} (at {draws[0]}), which has no likeliest outcome; "
        "if that is dropout, turn it off with --feed, or else name a tensor before it with --action-tensor"
    )


def likeliest(graph: Nodes, otherwise: float) -> Nodes:
    """``otherwise`` is the outcome of each draw that is unexplained."""
    result, others = dict(graph), unexplained(graph)
    for name in names(graph):
        draw = graph[name]
        controls = draw.input[len(nodes.operands(draw)) :]
        if draw.op == "Multinomial":
            dtype = draw.attr["output_dtype"].type or _INT64
            argument = nodes.constant(name + "/axis", np.array(1, np.int32))
            best = nodes.new(
                name + "/best", "ArgMax", [draw.input[0], argument.name], T=draw.attr["T"].type, output_type=dtype
            )
            result[best.name] = best
            result[name] = nodes.new(name, "ExpandDims", [best.name, argument.name], T=dtype)
        else:
            outcome = otherwise if name in others else 0.5 if draw.op == UNIFORM else 0.0
            argument = nodes.constant(name + "/outcome", np.array(outcome, nodes.stated_dtype(draw)))
            types = {"T": draw.attr["dtype"].type, "index_type": draw.attr["T"].type or _INT32}
            result[name] = nodes.new(name, "Fill", [draw.input[0], argument.name], **types)
        # In a branch or a loop, a constant has to wait for something that is in there too.
        in_branch = nodes.named(nodes.behind(graph, [name]), "Switch") and not controls
        argument.input[:] = [f"^{nodes.node_name(draw.input[0])}"] if in_branch else controls
        result[argument.name] = argument
    return result
