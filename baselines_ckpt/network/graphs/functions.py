"""TensorFlow 2 keeps most of a graph in functions. Put their nodes in the place of the calls."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import guard, nodes
from .nodes import Nodes

if TYPE_CHECKING:
    from tensorflow.compat.v1 import GraphDef, NodeDef

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")


def inline_calls(graph: Nodes, source: GraphDef) -> Nodes:
    graph = dict(graph)
    library = {function.signature.name for function in source.library.function}
    while True:
        calls = [node for node in graph.values() if node.op in _CALLS or node.op in library]
        if not calls:
            return graph
        for call in calls:
            inline(graph, call, call.op if call.op in library else call.attr["f"].func.name, source)


def inline(graph: Nodes, call: NodeDef, name: str, source: GraphDef) -> None:
    """The call becomes an IdentityN of the function's results, which waits for what the function does besides."""
    function = {each.signature.name: each for each in source.library.function}[name]
    guard.check_count(len(graph) + len(function.node_def))
    guard.check_count(len(call.name) * 100)  # it grows with each call inside another, so this ends a recursion
    parameters = [argument.name for argument in function.signature.input_arg]
    arguments = dict(zip(parameters, nodes.operands(call)[len(nodes.operands(call)) - len(parameters) :]))
    inside = {node.name: node for node in function.node_def}
    scope = f"{call.name}/inlined/"

    def outside(tensor: str) -> str:
        if tensor.startswith("^"):
            return "^" + (nodes.node_name(arguments[tensor[1:]]) if tensor[1:] in arguments else scope + tensor[1:])
        if tensor in arguments:
            return arguments[tensor]
        node, output, index = tensor.split(":")
        return f"{scope}{node}:{_position(inside[node].op, output, source) + int(index)}"

    for node in inside.values():
        copy = graph[scope + node.name] = nodes.copied(node)
        copy.name = scope + node.name
        copy.input[:] = map(outside, node.input)
    results = [outside(function.ret[result.name]) for result in function.signature.output_arg]
    effects = [f"^{scope}{node}" for node in function.control_ret.values()]
    graph[call.name] = nodes.new(call.name, "IdentityN" if results else "NoOp", results + effects)
    if results:
        graph[call.name].attr["T"].list.type[:] = [result.type for result in function.signature.output_arg]
        if "_output_shapes" in call.attr:
            graph[call.name].attr["_output_shapes"].CopyFrom(call.attr["_output_shapes"])


def _position(op: str, output: str, source: GraphDef) -> int:
    """Inside a function, an operation's outputs go by name."""
    signatures = {function.signature.name: function.signature for function in source.library.function}
    empty: Any = nodes.tensorflow().Graph()
    signature = signatures.get(op) or (getattr(empty, "op_def_for_type", None) or empty._get_op_def)(op)
    return [result.name for result in signature.output_arg].index(output)


def split_identities(graph: Nodes) -> None:
    """Let each reader of an IdentityN read an Identity of its own, so that the other results can be cut away."""
    bundles = {name: graph[name] for name in nodes.named(graph, "IdentityN")}
    for node in list(graph.values()):
        for position, tensor in enumerate(nodes.operands(node)):
            if nodes.node_name(tensor) in bundles:
                node.input[position] = single(graph, tensor)


def single(graph: Nodes, tensor: str) -> str:
    """The tensor, or an Identity in its place if it is one of an IdentityN's."""
    bundle, index = graph.get(nodes.node_name(tensor)), nodes.output_index(tensor)
    if bundle is None or bundle.op != "IdentityN":
        return tensor
    name, effects = f"{bundle.name}/result_{index}", bundle.input[len(nodes.operands(bundle)) :]
    inputs = [single(graph, bundle.input[index]), *effects]
    graph[name] = nodes.new(name, "Identity", inputs, T=bundle.attr["T"].list.type[index])
    return name
