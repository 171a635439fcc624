"""`tf.contrib.distributions`. TensorFlow kept the basic ones, and TensorFlow Probability has the others."""

from __future__ import annotations

import importlib
import importlib.util
from types import ModuleType

import tensorflow.compat.v1 as _v1

from ..forwarding import forward as _forward


def _sources() -> list[ModuleType]:
    # One library must serve every name, as its `kl_divergence` knows only its own classes.
    if importlib.util.find_spec("tensorflow_probability"):
        return [importlib.import_module("tensorflow_probability").distributions]
    return [_v1.distributions]


__getattr__, __dir__ = _forward(globals(), _sources)
