"""A GraphDef's nodes, walked and cut as plain data. TensorFlow lends its protobuf classes, and imports nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Dict, Iterable, Iterator

from ...errors import require
from ..errors import UnusableNetwork

if TYPE_CHECKING:
    from tensorflow.compat.v1 import GraphDef, NodeDef

#: By name. A tensor is called "node:1", or "node" for the first, and "^node" is a node that only has to run first.
Nodes = Dict[str, "NodeDef"]

VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
PLACEHOLDERS = ("Placeholder", "PlaceholderWithDefault")


def tensorflow() -> Any:
    return require("tensorflow", extra="graphs", purpose="a network that is not recognised").compat.v1


def node_name(tensor: str) -> str:
    return tensor.lstrip("^").partition(":")[0]


def full_name(tensor: str) -> str:
    return tensor if ":" in tensor else tensor + ":0"


def operands(node: NodeDef) -> list[str]:
    return [tensor for tensor in node.input if not tensor.startswith("^")]


def reachable(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    seen = set(starts)
    pending = list(seen)
    while pending:
        new = set(neighbours(pending.pop())) - seen
        seen |= new
        pending += new
    return seen


def behind(nodes: Nodes, tensors: Iterable[str]) -> Nodes:
    """The nodes that these tensors are computed from, in their order."""

    def inputs(name: str) -> Iterable[str]:
        if name not in nodes:
            raise UnusableNetwork(f"its graph has no tensor {name}")
        return map(node_name, nodes[name].input)

    needed = reachable(map(node_name, tensors), inputs)
    return {name: node for name, node in nodes.items() if name in needed}


def functions_called(node: NodeDef) -> Iterator[str]:
    """The names that may be those of functions in the graph's library."""
    yield node.op
    for value in node.attr.values():
        yield from (function.name for function in [value.func, *value.list.func] if function.name)


def graph_def(nodes: Nodes, source: GraphDef) -> GraphDef:
    """A graph of these nodes, with those functions of the source that they call."""
    library = {function.signature.name: function for function in source.library.function}

    def called(callers: Iterable[NodeDef]) -> set[str]:
        return {name for node in callers for name in functions_called(node) if name in library}

    result = tensorflow().GraphDef(node=nodes.values())
    result.versions.producer = source.versions.producer
    needed = reachable(called(nodes.values()), lambda name: called(library[name].node_def))
    result.library.function.extend(function for name, function in library.items() if name in needed)
    return result


def placeholder(name: str, dtype: Any, shape: Any) -> NodeDef:
    tf = tensorflow()
    node = tf.NodeDef(name=name, op="Placeholder")
    node.attr["dtype"].type = tf.as_dtype(dtype).base_dtype.as_datatype_enum
    node.attr["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())
    return node


def rewire(node: NodeDef, others: dict[str, str]) -> None:
    """Let the node read other tensors, which are given by the full names of those that they replace."""
    node.input[:] = [others.get(full_name(tensor), tensor) for tensor in node.input]
