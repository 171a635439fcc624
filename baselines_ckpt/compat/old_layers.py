"""The layers of `tf.layers` and `tf.contrib.layers` that Baselines uses, with TensorFlow 1.15's names and defaults.

Variables must keep their names for saves to move between stacks, and so must operations: acktr names its variables
after them. An argument of the original that is missing here is a TypeError, never ignored.
"""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np
import tensorflow.compat.v1 as tf

_ZEROS = tf.zeros_initializer()


def xavier_initializer(uniform: bool = True, seed: int | None = None) -> Any:
    return tf.variance_scaling_initializer(1.0, "fan_avg", "uniform" if uniform else "truncated_normal", seed)


_XAVIER = xavier_initializer()


def dense(
    inputs: Any,
    units: int,
    activation: Any = None,
    use_bias: bool = True,
    kernel_initializer: Any = None,
    bias_initializer: Any = _ZEROS,
    *,
    trainable: bool = True,
    name: str | None = None,
    reuse: Any = None,
) -> Any:
    with tf.variable_scope(name, "dense", reuse=reuse):
        outputs = _matmul(inputs, _kernel("kernel", inputs, (), units, kernel_initializer, trainable))
        return _finish(outputs, "bias" if use_bias else None, bias_initializer, trainable, activation)


def fully_connected(
    inputs: Any,
    num_outputs: int,
    activation_fn: Any = tf.nn.relu,
    *,
    weights_initializer: Any = _XAVIER,
    biases_initializer: Any = _ZEROS,
    reuse: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    with tf.variable_scope(scope, "fully_connected", reuse=reuse):
        outputs = _matmul(inputs, _kernel("weights", inputs, (), num_outputs, weights_initializer, trainable))
        return _finish(outputs, "biases" if biases_initializer else None, biases_initializer, trainable, activation_fn)


def conv2d(
    inputs: Any,
    filters: int,
    kernel_size: int | Sequence[int],
    strides: int | Sequence[int] = 1,
    padding: str = "valid",
    *,
    activation: Any = None,
    use_bias: bool = True,
    kernel_initializer: Any = None,
    bias_initializer: Any = _ZEROS,
    trainable: bool = True,
    name: str | None = None,
    reuse: Any = None,
) -> Any:
    with tf.variable_scope(name, "conv2d", reuse=reuse):
        kernel = _kernel("kernel", inputs, _pair(kernel_size), filters, kernel_initializer, trainable)
        outputs = tf.nn.conv2d(inputs, kernel, _pair(strides), padding.upper())
        return _finish(outputs, "bias" if use_bias else None, bias_initializer, trainable, activation)


def convolution2d(
    inputs: Any,
    num_outputs: int,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] = 1,
    padding: str = "SAME",
    *,
    activation_fn: Any = tf.nn.relu,
    weights_initializer: Any = _XAVIER,
    biases_initializer: Any = _ZEROS,
    reuse: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    with tf.variable_scope(scope, "Conv", reuse=reuse):
        kernel = _kernel("weights", inputs, _pair(kernel_size), num_outputs, weights_initializer, trainable)
        outputs = tf.nn.conv2d(inputs, kernel, _pair(stride), padding.upper())
        return _finish(outputs, "biases" if biases_initializer else None, biases_initializer, trainable, activation_fn)


def max_pooling2d(
    inputs: Any,
    pool_size: int | Sequence[int],
    strides: int | Sequence[int],
    padding: str = "valid",
    *,
    name: str | None = None,
) -> Any:
    with tf.name_scope(name, "max_pooling2d"):
        return tf.nn.max_pool2d(inputs, _pair(pool_size), _pair(strides), padding.upper(), name="MaxPool")


def flatten(inputs: Any, name: str | None = None) -> Any:
    with tf.name_scope(name, "flatten"):
        batch, *rest = inputs.shape.as_list()
        return tf.reshape(inputs, [batch or -1, int(np.prod(rest))])


def contrib_flatten(inputs: Any, *, scope: str | None = None) -> Any:
    with tf.name_scope(scope, "Flatten"):
        return flatten(inputs)


def layer_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    *,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    with tf.variable_scope(scope, "LayerNorm", reuse=reuse):
        shape, dtype = inputs.shape[-1:], inputs.dtype.base_dtype
        beta = tf.get_variable("beta", shape, dtype, _ZEROS, trainable=trainable) if center else None
        gamma = tf.get_variable("gamma", shape, dtype, tf.ones_initializer(), trainable=trainable) if scale else None
        mean, variance = tf.nn.moments(inputs, list(range(1, inputs.shape.rank)), keep_dims=True)
        outputs = tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, variance_epsilon=1e-12)
        return activation_fn(outputs) if activation_fn else outputs


def l2_regularizer(scale: float) -> Callable[[Any], Any]:
    return lambda weights: scale * tf.nn.l2_loss(weights)


def apply_regularization(regularizer: Callable[[Any], Any], weights_list: Sequence[Any]) -> Any:
    penalty = tf.add_n([regularizer(weights) for weights in weights_list])
    tf.add_to_collection(tf.GraphKeys.REGULARIZATION_LOSSES, penalty)
    return penalty


def _pair(size: int | Sequence[int]) -> list[int]:
    return np.broadcast_to(size, 2).tolist()


def _kernel(name: str, inputs: Any, window: Sequence[int], width: int, initializer: Any, trainable: bool) -> Any:
    shape = [*window, int(inputs.shape[-1]), int(width)]
    return tf.get_variable(name, shape, inputs.dtype.base_dtype, initializer, trainable=trainable)


def _matmul(inputs: Any, kernel: Any) -> Any:
    return tf.matmul(inputs, kernel) if inputs.shape.rank == 2 else tf.tensordot(inputs, kernel, 1)


def _finish(outputs: Any, bias_name: str | None, initializer: Any, trainable: bool, activation: Any) -> Any:
    if bias_name:
        bias = tf.get_variable(bias_name, outputs.shape[-1:], outputs.dtype, initializer, trainable=trainable)
        outputs = tf.nn.bias_add(outputs, bias)
    if isinstance(activation, str):
        activation = getattr(tf.nn, activation)
    return activation(outputs) if activation else outputs
