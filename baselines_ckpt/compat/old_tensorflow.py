"""What Baselines gets for `import tensorflow`: `tf.compat.v1` and the parts of 1.15 that it has lost."""

from __future__ import annotations

import contextlib
from types import SimpleNamespace
from typing import Any, Iterator

import tensorflow.compat.v1 as _v1
from tensorflow.python.client import _pywrap_events_writer
from tensorflow.python.framework import ops as _ops
from tensorflow.python.ops.data_flow_ops import StagingArea as _StagingArea

from . import modes as _modes
from . import old_layers as _layers

# Baselines tests `type(x) is tf.Tensor`.
Tensor = _ops.SymbolicTensor

layers = SimpleNamespace(
    conv2d=_layers.conv2d, dense=_layers.dense, flatten=_layers.flatten, max_pooling2d=_layers.max_pooling2d
)
contrib = SimpleNamespace(
    layers=SimpleNamespace(
        apply_regularization=_layers.apply_regularization,
        conv2d=_layers.convolution2d,
        convolution2d=_layers.convolution2d,
        flatten=_layers.contrib_flatten,
        fully_connected=_layers.fully_connected,
        l2_regularizer=_layers.l2_regularizer,
        layer_norm=_layers.layer_norm,
        xavier_initializer=_layers.xavier_initializer,
    ),
    staging=SimpleNamespace(StagingArea=_StagingArea),
)
python = SimpleNamespace(pywrap_tensorflow=SimpleNamespace(EventsWriter=_pywrap_events_writer.EventsWriter))


def __getattr__(name: str) -> Any:
    if name.startswith("__") and name != "__version__":
        raise AttributeError(name)
    return globals().setdefault(name, getattr(_v1, name))


# Baselines enters sessions and never leaves them. TensorFlow's own would take the thread out of eager mode for good.


@contextlib.contextmanager
def _default_graph_in_any_mode(graph: Any) -> Iterator[None]:
    graphs = _ops._default_graph_stack.stack
    graphs.append(graph)
    try:
        yield
    finally:
        del graphs[max(i for i, entry in enumerate(graphs) if entry is graph)]


class Session(_v1.Session):
    def __enter__(self) -> Any:
        if not _modes.thread.in_v1:
            return super().__enter__()
        self._default_graph_context_manager = _default_graph_in_any_mode(self.graph)
        self._default_session_context_manager = self.as_default()
        self._default_graph_context_manager.__enter__()
        return self._default_session_context_manager.__enter__()


class InteractiveSession(_v1.InteractiveSession):
    def __init__(self, target: str = "", graph: Any = None, config: Any = None) -> None:
        with (graph or _v1.get_default_graph()).as_default():
            super().__init__(target, None, config)
        if graph is not None:
            self._explicit_graph, self._default_graph = graph, _default_graph_in_any_mode(graph)
            self._default_graph.__enter__()
