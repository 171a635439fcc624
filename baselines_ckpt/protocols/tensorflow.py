"""TensorFlow's graphs and sessions, as far as 1.15 and 2 agree."""

from __future__ import annotations

from typing import Any, ContextManager, Mapping, Sequence

from typing_extensions import Protocol


class Shape(Protocol):
    ndims: int

    def as_list(self) -> list[int]:
        """A length that is left open is None."""

    def num_elements(self) -> int | None: ...


class DType(Protocol):
    name: str
    as_numpy_dtype: type


class NodeDef(Protocol):
    attr: Mapping[str, object]


class Operation(Protocol):
    name: str
    type: str
    inputs: Sequence[Tensor]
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
