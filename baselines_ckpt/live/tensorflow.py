"""Variables of a TensorFlow session, read and set without growing its graph."""

from __future__ import annotations

from typing import Iterable, Mapping, NamedTuple, Sequence

import numpy as np

from ..checkpoint import plain_name
from ..errors import CheckpointError, require
from ..protocols.tensorflow import Graph, Operation, Session, Tensor, V1Module, Variable
from .matching import Slot
from .meta_graph import MetaGraphs

_VARIABLE_OPS = ("VariableV2", "VarHandleOp")


def v1() -> V1Module:
    return require("tensorflow", extra="tensorflow", purpose="a live model").compat.v1


def global_variables(graph: Graph) -> Sequence[Variable]:
    return graph.get_collection("variables")


def variables_behind(tensors: Iterable[Tensor]) -> set[str]:
    """The names of the variables that these tensors are computed from."""
    seen = {tensor.op for tensor in tensors}
    pending = list(seen)
    while pending:
        for tensor in pending.pop().inputs:
            if tensor.op not in seen:
                seen.add(tensor.op)
                pending.append(tensor.op)
    return {op.name for op in seen if op.type in _VARIABLE_OPS}


class _Initializer(NamedTuple):
    """The op that initialises a variable. With another value fed in, it assigns that value."""

    operation: Operation
    initial_value: Tensor
    keeps_buffer: bool  # a resource variable goes on using the memory of the array that was fed


class Variables:
    """A fixed set of one session's variables. All that can be worked out once is, since swaps must be fast."""

    def __init__(self, session: Session, variables: Iterable[Variable]) -> None:
        self._session = session
        self._variables = {plain_name(variable.name): variable for variable in variables}
        self._meta_graphs = MetaGraphs(v1().train, session.graph, self._variables)
        self._initializers: dict[str, _Initializer] = {}
        self.slots: dict[str, Slot] = {}
        for name, variable in self._variables.items():
            operation = variable.initializer
            self._initializers[name] = _Initializer(operation, operation.inputs[1], operation.type != "Assign")
            shape = tuple(variable.shape.as_list())
            self.slots[name] = Slot(shape, np.dtype(variable.dtype.as_numpy_dtype), variable.trainable)

    def get(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        arrays = self._run([self._variables[name] for name in names])
        return dict(zip(names, arrays))

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        """Run each variable's own initializer with the value fed in, which works on a finalized graph too."""
        operations: list[Operation] = []
        feeds: dict[Tensor, np.ndarray] = {}
        for name, value in values.items():
            operation, initial_value, keeps_buffer = self._initializers[name]
            if initial_value in feeds:
                # Two variables were made from one tensor, which can be fed only one value in a run.
                self._run(operations, feeds)
                operations, feeds = [], {}
            operations.append(operation)
            feeds[initial_value] = value.copy() if keeps_buffer else value
        self._run(operations, feeds)

    def meta_graph(self, names: Sequence[str], tensors: Mapping[str, Tensor]) -> bytes:
        """The whole graph, with a Saver for ``names`` and a collection for each of ``tensors``."""
        return self._meta_graphs.get(tuple(names), tensors)

    def _run(
        self, fetches: Sequence[Variable | Operation], feeds: Mapping[Tensor, np.ndarray] | None = None
    ) -> list[np.ndarray]:
        if not fetches:
            return []
        try:
            return self._session.run(fetches, feeds)
        except v1().errors.FailedPreconditionError as error:
            cause = error.message.strip().splitlines()[0]
            raise CheckpointError(f"initialise or load the model before saving it: {cause}") from error
