"""tf-keras and tf-slim, which keep TensorFlow 1's layers alive. Each is imported when one of its names is first used.

Setting TF_USE_LEGACY_KERAS would do part of this, but it also changes `tf.keras` for everyone else in the process.
"""

from __future__ import annotations

import functools
import importlib
import warnings
from types import ModuleType, SimpleNamespace

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import ops

from ...errors import require

# Until 2.16, TensorFlow's own Keras was the one that is now called tf-keras.
_VERSION = tuple(int(part) for part in tf.__version__.split(".")[:2])
_KERAS = "tf_keras" if _VERSION >= (2, 16) else "keras"


@functools.lru_cache(maxsize=None)
def keras(submodule: str = "") -> ModuleType:
    """TensorFlow 1's `tf.keras`, or a part of it."""
    # Every call of an old layer warns that it is old, which is the reason that it is being run here.
    warnings.filterwarnings("ignore", r"`(tf\.layers|tf\.nn\.rnn_cell|layer)\.\w+` (is deprecated|will be removed)")
    name = f"{_KERAS}.api._v1.keras.{submodule}".rstrip(".")
    return require(name, extra="baselines", purpose="TensorFlow 1's layers")


def layers() -> ModuleType:
    return keras("__internal__.legacy.layers")


def rnn_cells() -> ModuleType:
    return keras("__internal__.legacy.rnn_cell")


@functools.lru_cache(maxsize=None)
def slim(submodule: str = "") -> ModuleType:
    """`tf.contrib.slim`, or a part of it."""
    slim_layers = require("tf_slim.layers.layers", extra="baselines", purpose="tf.contrib")
    # tf-slim looks for these two where TensorFlow no longer has them.
    slim_layers.normalization_layers = layers()
    if not hasattr(ops, "Tensor"):
        ops.Tensor = tf.Tensor
    # It refuses a NumPy integer for a layer's width, and Gymnasium counts actions with those.
    slim_layers.six = SimpleNamespace(integer_types=(int, np.integer))
    return importlib.import_module(f"tf_slim.{submodule}".rstrip("."))
