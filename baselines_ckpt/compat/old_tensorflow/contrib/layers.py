"""`tf.contrib.layers`, from tf-slim."""

from __future__ import annotations

from types import SimpleNamespace

from .. import libraries as _libraries
from ..forwarding import forward as _forward


def _sources() -> list[object]:
    layers = _libraries.slim("layers")
    # Much code spelled out `tensorflow.contrib.layers.python.layers`.
    return [layers, SimpleNamespace(python=SimpleNamespace(layers=layers))]


__getattr__, __dir__ = _forward(globals(), _sources)
