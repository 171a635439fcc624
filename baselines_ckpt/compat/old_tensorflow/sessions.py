"""Sessions that leave the user's eager mode alone.

Baselines enters sessions and never leaves them. TensorFlow's own would take the thread out of eager mode for good.
"""

from __future__ import annotations

import contextlib
from typing import Iterator

import tensorflow.compat.v1 as tf

from ...protocols.tensorflow import Graph
from ..fast_session import FastRun
from . import modes


class Session(FastRun, tf.Session):
    def __enter__(self) -> Session:
        if not modes.thread.in_v1:
            return super().__enter__()
        self._default_graph_context_manager = _default_graph_in_any_mode(self.graph)
        self._default_session_context_manager = self.as_default()
        self._default_graph_context_manager.__enter__()
        return self._default_session_context_manager.__enter__()


class InteractiveSession(FastRun, tf.InteractiveSession):
    def __init__(self, target: str = "", graph: Graph | None = None, config: object = None) -> None:
        with (graph or tf.get_default_graph()).as_default():
            super().__init__(target, None, config)
        if graph is not None:
            self._explicit_graph = graph
            self._default_graph = _default_graph_in_any_mode(graph)
            self._default_graph.__enter__()


@contextlib.contextmanager
def _default_graph_in_any_mode(graph: Graph) -> Iterator[None]:
    graphs = modes.ops._default_graph_stack.stack
    graphs.append(graph)
    try:
        yield
    finally:
        # Sessions are not always closed in the order in which they were opened.
        positions = [position for position, entry in enumerate(graphs) if entry is graph]
        del graphs[positions[-1]]
