"""What the tests of both stacks and both Baselines share."""

import gc
import importlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from baselines_ckpt.compat.stack import LEGACY

current_stack = pytest.mark.skipif(LEGACY, reason="the compatibility layer is idle on TensorFlow 1")
both_baselines = pytest.mark.parametrize(
    "master", [pytest.param(False, id="pypi"), pytest.param(True, id="master", marks=pytest.mark.master)]
)


def baselines(module):
    return importlib.import_module("baselines." + module)


def collect_in_a_spare_thread():
    """A session that a script never left pops the graph stack of whichever thread collects it."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(gc.collect)


def assert_users_tensorflow_works():
    """Eager code, `tf.function` and Keras act as they do in a process without Baselines."""
    if LEGACY:
        return
    import tensorflow as tf

    assert not hasattr(tf, "placeholder")
    assert (tf.constant(2) + 3).numpy() == 5
    assert type(tf.zeros((2, 3)).shape[1]) is int
    assert tf.compat.v1.control_flow_v2_enabled()
    layer = tf.keras.layers.Dense(1, kernel_initializer="ones")

    @tf.function
    def gradient(x):
        with tf.GradientTape() as tape:
            y = tf.cond(x[0, 0] > 0, lambda: x, lambda: -x)
            y = layer(y)
        return tape.gradient(y, layer.kernel)

    assert gradient(np.float32([[-2, 3]])).numpy().tolist() == [[2], [-3]]
