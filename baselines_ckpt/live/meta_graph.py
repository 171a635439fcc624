"""The ``.meta`` file of a TensorFlow checkpoint: the graph, and a Saver that restores its variables."""

from __future__ import annotations

import contextlib
from typing import Iterator, Mapping, NamedTuple

from ..protocols.tensorflow import Graph, MetaGraphDef, Saver, Tensor, TrainModule, Variable

_SMALL_CONSTANT = 4096  # bytes


class _Export(NamedTuple):
    graph_version: int
    content: bytes


class MetaGraphs:
    """The ``.meta`` for each selection of variables. Savers add ops and exports are slow, so both are kept."""

    def __init__(self, train: TrainModule, graph: Graph, variables: Mapping[str, Variable]) -> None:
        self._train = train
        self._graph = graph
        self._variables = variables
        self._savers: dict[tuple[str, ...], Saver] = {}
        self._exports: dict[tuple[str, ...], _Export] = {}

    def get(self, names: tuple[str, ...], tensors: Mapping[str, Tensor]) -> bytes:
        export = self._exports.get(names)
        if export is None or export.graph_version != self._graph.version:
            content = self._export(names, tensors)  # first, as a new Saver raises the graph's version
            export = _Export(self._graph.version, content)
            self._exports[names] = export
        return export.content

    def _export(self, names: tuple[str, ...], tensors: Mapping[str, Tensor]) -> bytes:
        with _editable(self._graph):
            if names not in self._savers:
                variables = {name: self._variables[name] for name in names}
                self._savers[names] = self._train.Saver(variables, max_to_keep=None)
            # Without default attributes, older versions of TensorFlow can import it too.
            meta = self._savers[names].export_meta_graph(clear_devices=True, strip_default_attrs=True)
        _drop_assigned_constants(meta, self._graph)
        for collection, tensor in tensors.items():
            meta.collection_def[collection].node_list.value[:] = [tensor.name]
        return meta.SerializeToString()


def _drop_assigned_constants(meta: MetaGraphDef, graph: Graph) -> None:
    """Baselines initialises and synchronises through constants, which would put stale weights in every ``.meta``."""
    for node in meta.graph_def.node:
        if node.op == "Const" and node.ByteSize() > _SMALL_CONSTANT:
            constant = graph.get_operation_by_name(node.name).outputs[0]
            uses = {consumer.type for consumer in constant.consumers()}
            if uses == {"Assign"} or uses == {"AssignVariableOp"}:
                node.attr["value"].tensor.ClearField("tensor_content")  # which leaves zeros


@contextlib.contextmanager
def _editable(graph: Graph) -> Iterator[None]:
    """Let ops be added at the top of a graph, even a finalized one such as ddpg's."""
    finalized = graph.finalized
    graph._unsafe_unfinalize()
    try:
        with graph.as_default(), graph.name_scope(None), graph.control_dependencies(None):
            yield
    finally:
        if finalized:
            graph.finalize()
