"""The layer functions under the names by which deepq's act pickles of release 0.1.0 refer to them."""

from __future__ import annotations

from typing import Any

from . import old_tensorflow as tf

_CORE_LAYERS = ("conv2d", "dense", "flatten", "max_pooling2d")


def __getattr__(name: str) -> Any:
    if name in _CORE_LAYERS:
        return getattr(tf.layers, name)
    return getattr(tf.contrib.layers, "flatten" if name == "contrib_flatten" else name)
