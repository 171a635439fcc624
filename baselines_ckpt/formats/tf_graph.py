"""SavedModels and frozen graphs, read without TensorFlow. The weights of a frozen graph are its constants."""

from __future__ import annotations

import os
import re

import numpy as np

from ..checkpoint import Checkpoint
from ..storage import files
from .parts.source import Source
from .tf_checkpoint import INDEX, v2
from .tf_checkpoint.wire import Message

SAVED_MODEL, FROZEN = FORMATS = "savedmodel", "pb"
#: What the graph is called in the folder of a SavedModel.
MODEL_FILE = "saved_model.pb"

_LENGTH = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_FIRST_NODE = re.compile(rb"\n" + _LENGTH + rb"\n" + _LENGTH + rb"[\w./>-]+\x12[\x01-\x40][A-Z]\w+")
_FLOATS = {1: ("<f4", 5), 2: ("<f8", 6)}  # by their numbers in types.proto, with the field that lists such values


def is_saved_model(source: Source) -> bool:
    return source.head.startswith(b"\x08\x01\x12") and source.path.endswith(".pb")


def is_frozen(source: Source) -> bool:
    return _FIRST_NODE.match(source.head) is not None


def served(content: bytes) -> bytes:
    """A SavedModel's MetaGraphDef: that which is tagged for serving, or else its first."""
    metas = Message(content).repeated(2)
    return next((meta for meta in metas if b"serve" in Message(Message(meta).string(1)).repeated(4)), metas[0])


def read_saved_model(source: Source) -> Checkpoint:
    prefix = files.join(os.path.dirname(source.path), "variables", "variables")
    if not files.is_file(prefix + INDEX):
        return Checkpoint(_constants(Message(served(bytes(source.content()))).string(2)), format=SAVED_MODEL)
    variables = v2.read(prefix)
    return Checkpoint(variables, format=SAVED_MODEL, left_out=variables.left_out)


def read_frozen(source: Source) -> Checkpoint:
    return Checkpoint(_constants(bytes(source.content())), format=FROZEN)


def _constants(graph: bytes) -> dict[str, np.ndarray]:
    """The arrays of floats that a GraphDef spells out. The numbers are those of fields in TensorFlow's protos."""
    arrays = {}
    for node in map(Message, Message(graph).repeated(1)):
        if node.string(2) != b"Const":
            continue
        attributes = {entry.string(1): entry.string(2) for entry in map(Message, node.repeated(5))}
        tensor = Message(Message(attributes[b"value"]).string(8))
        shape = [Message(axis).integer(1) for axis in Message(tensor.string(2)).repeated(2)]
        if shape and tensor.integer(1) in _FLOATS:
            dtype, listed = _FLOATS[tensor.integer(1)]
            values = np.frombuffer(tensor.string(4) or b"".join(tensor.repeated(listed)), dtype)
            if values.size == np.prod(shape, dtype=float):  # or else one value stands for all
                arrays[node.string(1).decode()] = values.reshape(shape).copy()
    return arrays
