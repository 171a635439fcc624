"""Look through an ONNX file before a runtime does. It may be a stranger's, and the onnx library may be missing.

A tensor's data can lie in another file, and an operator outside the standard set can load a library or a path.
"""

from __future__ import annotations

from ..errors import CheckpointError
from ..formats.tf_checkpoint.wire import Message

#: For each kind of message in onnx.proto, the fields that can lead to a node or a tensor, and their kinds.
_CHILDREN: dict[str, dict[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 10: "tensor", 6: "graph", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_OP_TYPE, _DOMAIN = 4, 7  # of a node
_EXTERNAL_DATA, _DATA_LOCATION = 13, 14  # of a tensor
_MAX_DEPTH = 100  # as in protobuf's own parser


def operators_of(content: bytes) -> set[bytes]:
    """Refuses a model that does more than compute."""
    operators = set()
    pending = [("model", content, 0)]
    while pending:
        kind, data, depth = pending.pop()
        message = _parsed(data, depth)
        if kind == "tensor" and (message.repeated(_EXTERNAL_DATA) or message.integer(_DATA_LOCATION)):
            raise CheckpointError("it keeps weights in other files, which are never opened; save it as one file")
        if kind == "function":  # A few that call each other unfold into any number of nodes.
            raise CheckpointError("it defines functions of its own, and only ONNX's standard operators are run")
        if kind == "node" and message.string(_DOMAIN) not in (b"", b"ai.onnx"):
            name = (message.string(_DOMAIN) + b"." + message.string(_OP_TYPE)).decode(errors="replace")
            raise CheckpointError(f"it has the operator {name[:80]!a}, and only ONNX's standard ones are run")
        if kind == "node":
            operators.add(message.string(_OP_TYPE))
        for number, child in _CHILDREN[kind].items():
            pending += [(child, part, depth + 1) for part in message.repeated(number)]
    return operators


def _parsed(data: bytes, depth: int) -> Message:
    if depth > _MAX_DEPTH:
        raise CheckpointError("its graphs are nested too deeply")
    try:
        return Message(data)
    except LookupError:
        raise CheckpointError("it is damaged; use another copy") from None
