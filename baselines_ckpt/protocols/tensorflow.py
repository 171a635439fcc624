"""TensorFlow's graphs and sessions, as far as 1.15 and 2 agree."""

from __future__ import annotations

from typing import Any, ContextManager, Iterable, Mapping, Sequence

from typing_extensions import Protocol


class Shape(Protocol):
    ndims: int

    def as_list(self) -> list[int]:
        """A length that is left open is None."""

    def num_elements(self) -> int | None: ...


class DType(Protocol):
    name: str
    as_numpy_dtype: type


class TensorProto(Protocol):
    def ClearField(self, name: str) -> None: ...


class AttrValue(Protocol):
    tensor: TensorProto


class NodeDef(Protocol):
    name: str
    op: str
    attr: Mapping[str, AttrValue]

    def ByteSize(self) -> int: ...


class Operation(Protocol):
    name: str
    type: str
    inputs: Sequence[Tensor]
    control_inputs: Sequence[Operation]
    outputs: Sequence[Tensor]
    node_def: NodeDef

    def get_attr(self, name: str) -> Any: ...


class Tensor(Protocol):
    name: str
    op: Operation
    graph: Graph
    shape: Shape
    dtype: DType
    value_index: int

    def consumers(self) -> list[Operation]: ...


class Variable(Protocol):
    name: str
    shape: Shape
    dtype: DType
    trainable: bool
    initializer: Operation


class Graph(Protocol):
    version: int
    finalized: bool

    def as_default(self) -> ContextManager[Graph]: ...
    def name_scope(self, name: str | None) -> ContextManager[str]: ...
    def control_dependencies(self, inputs: Sequence[Operation] | None) -> ContextManager[None]: ...
    def get_collection(self, name: str) -> list[Any]: ...
    def as_graph_element(self, element: object) -> Tensor | Operation: ...
    def get_operations(self) -> list[Operation]: ...
    def get_operation_by_name(self, name: str) -> Operation: ...
    def get_tensor_by_name(self, name: str) -> Tensor: ...
    def finalize(self) -> None: ...
    def _unsafe_unfinalize(self) -> None: ...


class Session(Protocol):
    graph: Graph

    def run(self, fetches: object, feed_dict: Mapping[Tensor, object] | None = None) -> Any: ...
    def as_default(self) -> ContextManager[Session]: ...
    def close(self) -> None: ...


class GraphDef(Protocol):
    node: Iterable[NodeDef]


class NodeList(Protocol):
    value: list[str]


class CollectionDef(Protocol):
    node_list: NodeList


class MetaGraphDef(Protocol):
    """The content of a ``.meta`` file."""

    graph_def: GraphDef
    collection_def: Mapping[str, CollectionDef]

    def SerializeToString(self) -> bytes: ...


class Saver(Protocol):
    def export_meta_graph(self, *, clear_devices: bool, strip_default_attrs: bool) -> MetaGraphDef: ...


class TrainModule(Protocol):
    def Saver(self, var_list: Mapping[str, Variable], *, max_to_keep: int | None) -> Saver: ...


class OpError(Exception):
    """Only for annotations. A class, since a Protocol cannot be an exception."""

    message: str


class ErrorsModule(Protocol):
    FailedPreconditionError: type[OpError]


class V1Module(Protocol):
    """``tensorflow.compat.v1``."""

    train: TrainModule
    errors: ErrorsModule

    def argmax(self, input: Tensor, *, axis: int, name: str) -> Tensor: ...
    def get_default_graph(self) -> Graph: ...
    def get_default_session(self) -> Session | None: ...
