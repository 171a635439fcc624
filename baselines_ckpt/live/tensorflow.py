"""Variables of a TensorFlow session, read and set without growing its graph."""

from __future__ import annotations

import contextlib
from typing import Any, Iterable, Iterator, Mapping, Sequence

import numpy as np

from ..checkpoint import plain_name
from ..errors import CheckpointError, require
from .matching import Slot

_SMALL_CONSTANT = 4096


def v1() -> Any:
    return require("tensorflow", extra="tensorflow", purpose="a live model").compat.v1


def global_variables(graph: Any) -> Sequence[Any]:
    variables: Sequence[Any] = graph.get_collection("variables")
    return variables


def variables_behind(tensors: Iterable[Any]) -> set[str]:
    """The names of the variables that these tensors are computed from."""
    seen = {tensor.op for tensor in tensors}
    pending = list(seen)
    while pending:
        for tensor in pending.pop().inputs:
            if tensor.op not in seen:
                seen.add(tensor.op)
                pending.append(tensor.op)
    return {op.name for op in seen if op.type in ("VariableV2", "VarHandleOp")}


class Variables:
    """A fixed set of one session's variables. All that can be worked out once is, since swaps must be fast."""

    def __init__(self, session: Any, variables: Iterable[Any]) -> None:
        self._session = session
        self._variables = {plain_name(variable.name): variable for variable in variables}
        self._initializers = {
            name: (variable.initializer, variable.initializer.inputs[1], variable.initializer.type != "Assign")
            for name, variable in self._variables.items()
        }
        self._savers: dict[tuple[str, ...], Any] = {}
        self._meta_graphs: dict[tuple[str, ...], tuple[int, bytes]] = {}
        self.slots = {
            name: Slot(tuple(variable.shape.as_list()), np.dtype(variable.dtype.as_numpy_dtype), variable.trainable)
            for name, variable in self._variables.items()
        }

    def get(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        return dict(zip(names, self._run([self._variables[name] for name in names])))

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        """Run each variable's own initializer with the value fed in, which works on a finalized graph too."""
        operations: list[Any] = []
        feeds: dict[Any, np.ndarray] = {}
        for name, value in values.items():
            initializer, initial_value, keeps_buffer = self._initializers[name]
            if initial_value in feeds:  # two variables were made from one tensor
                self._run(operations, feeds)
                operations, feeds = [], {}
            operations.append(initializer)
            # A resource variable would go on using the caller's memory.
            feeds[initial_value] = value.copy() if keeps_buffer else value
        self._run(operations, feeds)

    def meta_graph(self, names: Sequence[str], tensors: Mapping[str, Any]) -> bytes:
        """The whole graph, with a Saver for ``names`` and a collection for each of ``tensors``."""
        graph, key = self._session.graph, tuple(names)
        if key not in self._meta_graphs or self._meta_graphs[key][0] != graph.version:
            with _editable(graph):
                if key not in self._savers:
                    variables = {name: self._variables[name] for name in names}
                    self._savers[key] = v1().train.Saver(variables, max_to_keep=None)
                # Without default attributes, older versions of TensorFlow can import it too.
                meta = self._savers[key].export_meta_graph(clear_devices=True, strip_default_attrs=True)
            _drop_assigned_constants(meta, graph)
            for collection, tensor in tensors.items():
                meta.collection_def[collection].node_list.value[:] = [tensor.name]
            self._meta_graphs[key] = graph.version, meta.SerializeToString()
        return self._meta_graphs[key][1]

    def _run(self, fetches: list[Any], feeds: dict[Any, np.ndarray] | None = None) -> Any:
        try:
            return self._session.run(fetches, feeds) if fetches else []
        except v1().errors.FailedPreconditionError as error:
            cause = error.message.strip().splitlines()[0]
            raise CheckpointError(f"initialise or load the model before saving it: {cause}") from error


def _drop_assigned_constants(meta: Any, graph: Any) -> None:
    """Baselines initialises and synchronises through constants, which would put stale weights in every ``.meta``."""
    for node in meta.graph_def.node:
        if node.op == "Const" and node.ByteSize() > _SMALL_CONSTANT:
            (constant,) = graph.get_operation_by_name(node.name).outputs
            if {consumer.type for consumer in constant.consumers()} in ({"Assign"}, {"AssignVariableOp"}):
                node.attr["value"].tensor.ClearField("tensor_content")  # which leaves zeros


@contextlib.contextmanager
def _editable(graph: Any) -> Iterator[None]:
    finalized = graph.finalized  # as ddpg's is
    graph._unsafe_unfinalize()
    try:
        with graph.as_default(), graph.name_scope(None), graph.control_dependencies(None):
            yield
    finally:
        if finalized:
            graph.finalize()
