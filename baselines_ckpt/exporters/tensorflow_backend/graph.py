"""Build a policy in TensorFlow's default graph.

This follows the network's layers, and not the operations that the other back ends translate. Those hold weights
that are already combined, while a checkpoint's graph has to compute everything from the variables themselves.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Sequence, Union

import numpy as np

from ...errors import require
from ...network import heads, layers
from ...network import operations as ops
from ...network.schema import VecNormalize

if TYPE_CHECKING:
    from tensorflow import Tensor

EXTRA = "tensorflow"

#: Arithmetic on a NumPy array is done at once. So float64, which LiteRT lacks, never gets into a frozen graph.
Weight = Union[np.ndarray, "Tensor"]

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def tensorflow(purpose: str = "exporting to TensorFlow") -> Any:
    return require("tensorflow", extra=EXTRA, purpose=purpose).compat.v1


def placeholders(ports: Sequence[heads.Port]) -> dict[str, Tensor]:
    tf = tensorflow()
    return {port.name: tf.placeholder(port.dtype, [None, *port.shape], port.name) for port in ports}


class PolicyGraph:
    """``weight`` gives what stands in the graph for each of ``policy.arrays``, by its name.

    Attributes:
        outputs: the policy's outputs. Each tensor has its output's name, unless a variable has taken that.
        observation: what the layers get, which is after any VecNormalize.
        scores: the output of the policy branch's last layer.
    """

    def __init__(self, policy: ops.Policy, inputs: dict[str, Tensor], weight: Callable[[str], Weight]) -> None:
        self._tf = tf = tensorflow()
        self._policy = policy
        self._inputs = inputs
        self._weight = weight
        self._results: dict[str, Tensor] = {}

        network = policy.network
        with tf.name_scope("network"):
            parts = [inputs[port.name] for port in policy.observation_inputs]
            self.observation = parts[0] if len(parts) == 1 else tf.concat(parts, axis=1)
            if network.vec_normalize is not None:
                self.observation = self._vec_normalize(network.vec_normalize, self.observation)
            x = tf.cast(self.observation, tf.float32) if policy.obs_dtype == "uint8" else self.observation
            shared = self._run(network.shared, x)
            self.scores = self._flatten(self._run(network.policy, shared))
            value = None if network.value is None else self._flatten(self._run(network.value, shared))
            self._results.update(self._head(self.scores, value))
        self.outputs = {port.name: tf.identity(self._results[port.name], port.name) for port in policy.outputs}

    # Heads

    def _head(self, scores: Tensor, value: Tensor | None) -> dict[str, Tensor]:
        tf, head = self._tf, self._policy.head
        if isinstance(head, heads.Dueling):
            q = value + (scores - tf.reduce_mean(scores, axis=1, keepdims=True))
            return {"action": self.choose(q), "q": q}
        if isinstance(head, heads.CategoricalWithQ):
            expected = tf.reduce_sum(tf.nn.softmax(scores) * value, axis=1)
            return {"action": self.choose(scores), "logits": scores, "q": value, "value": expected}

        critic = {} if value is None else {"value": tf.squeeze(value, axis=1)}
        if isinstance(head, (heads.Categorical, heads.MultiCategorical, heads.Bernoulli)):
            return {"action": self.choose(scores), "logits": scores, **critic}
        if isinstance(head, heads.SplitGaussian):
            mean, logstd = tf.split(scores, 2, axis=1)
            logstd = self._clip(logstd, head.min_logstd, head.max_logstd)
            return {"action": self.to_action(mean), "mean": mean, "logstd": logstd, **critic}
        if isinstance(head, heads.Gaussian):
            logstd = tf.zeros_like(scores) + self._parameter(head.logstd)
            return {"action": self.to_action(scores), "mean": scores, "logstd": logstd, **critic}
        if isinstance(head, heads.GaussianMean):
            return {"action": self.to_action(scores), "mean": scores, **critic}
        if isinstance(head, heads.QValues):
            return {"action": self.choose(scores), "q": scores}
        if isinstance(head, heads.Deterministic):
            bounds = self._policy.network.action_bounds
            if bounds is not None and not self._policy.network.rescale_actions:
                scores = scores * np.array(bounds.high, np.float32)
            return {"action": self.to_action(scores)}
        raise NotImplementedError(f"the TensorFlow back end has no case for {head}")

    def choose(self, scores: Tensor) -> Tensor:
        """The discrete action with the best scores."""
        tf, head = self._tf, self._policy.head
        if isinstance(head, heads.Bernoulli):
            return tf.cast(scores > 0, tf.int64)
        if isinstance(head, heads.MultiCategorical):
            choices = tf.split(scores, list(head.sizes), axis=1)
            return tf.stack([tf.argmax(choice, axis=1) for choice in choices], axis=1)
        return tf.argmax(scores, axis=1)

    def to_action(self, x: Tensor) -> Tensor:
        """The continuous action for a mean, or for what was drawn around it."""
        for op in self._policy.to_action:
            if isinstance(op, ops.Arithmetic):
                function = {"sub": "subtract", "mul": "multiply", "div": "divide"}.get(op.operator, op.operator)
                x = getattr(self._tf, function)(x, op.operand)
            else:
                assert isinstance(op, layers.Layer)
                x = self._apply(op, x)
        return x

    # Layers

    def _run(self, branch: Sequence[layers.Layer], x: Tensor) -> Tensor:
        for layer in branch:
            x = self._apply(layer, x)
        return x

    def _apply(self, layer: layers.Layer, x: Tensor) -> Tensor:
        tf = self._tf
        if isinstance(layer, layers.Dense):
            weight, bias = self._weight_and_bias(layer.scope)
            return tf.nn.bias_add(tf.matmul(self._flatten(x), weight), bias)
        if isinstance(layer, layers.Conv):
            kernel, bias = self._weight_and_bias(layer.scope)
            return tf.nn.bias_add(tf.nn.conv2d(x, kernel, [1, *layer.strides, 1], layer.padding), bias)
        if isinstance(layer, layers.MaxPool):
            return tf.nn.max_pool(x, [1, *layer.size, 1], [1, *layer.strides, 1], layer.padding)
        if isinstance(layer, layers.Activation):
            return self._activation(layer, x)
        if isinstance(layer, layers.LayerNorm):
            return self._layer_norm(self._flatten(x), layer.scope + "gamma", layer.scope + "beta", layer.epsilon)
        if isinstance(layer, (layers.Lstm, layers.LayerNormLstm)):
            return self._lstm(layer, self._flatten(x))
        if isinstance(layer, layers.Residual):
            return self._run(layer.layers, x) + x
        if isinstance(layer, layers.RunningMoments):
            return self._running_moments(layer.scope, x)
        if isinstance(layer, layers.Standardise):
            mean, std = self._statistic(layer.scope + "mean"), self._statistic(layer.scope + "std")
            return self._standardise(x, mean, std + layer.epsilon)
        if isinstance(layer, layers.Projection):
            return tf.matmul(self._flatten(x), self._parameter(layer.scope + "matrix"))
        if isinstance(layer, layers.Expectation):
            actions = self._flatten(x).shape.as_list()[1] // layer.atoms
            probabilities = tf.nn.softmax(tf.reshape(x, [-1, actions, layer.atoms]))
            support = np.linspace(layer.low, layer.high, layer.atoms, dtype=np.float32)
            return tf.reduce_sum(probabilities * support, axis=2)
        if isinstance(layer, layers.Divide):
            return x / layer.divisor
        if isinstance(layer, layers.Clip):
            return self._clip(x, layer.low, layer.high)
        if isinstance(layer, layers.OneHot):
            return tf.one_hot(tf.cast(x, tf.int32), layer.depth)
        if isinstance(layer, layers.MultiOneHot):
            choices = tf.unstack(x, axis=1)
            encoded = [self._apply(layers.OneHot(depth), choice) for depth, choice in zip(layer.depths, choices)]
            return tf.concat(encoded, axis=1)
        raise NotImplementedError(f"the TensorFlow back end has no case for {layer}")

    def _activation(self, layer: layers.Activation, x: Tensor) -> Tensor:
        if layer.function == "silu":  # which TensorFlow 1.15 lacks
            return x * self._tf.sigmoid(x)
        if layer.function == "leaky_relu":
            return self._tf.nn.leaky_relu(x, layer.slope)
        return getattr(self._tf.nn, layer.function)(x)

    def _layer_norm(self, x: Tensor, gain: str, bias: str, epsilon: float) -> Tensor:
        tf = self._tf
        centred = x - tf.reduce_mean(x, axis=1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), axis=1, keepdims=True)
        return centred / tf.sqrt(variance + epsilon) * self._parameter(gain) + self._parameter(bias)

    def _lstm(self, layer: layers.Lstm | layers.LayerNormLstm, x: Tensor) -> Tensor:
        tf, scope = self._tf, layer.scope

        def norm(x: Tensor, letter: str) -> Tensor:
            if isinstance(layer, layers.Lstm):
                return x
            return self._layer_norm(x, f"{scope}g{letter}", f"{scope}b{letter}", epsilon=1e-5)

        kept = tf.expand_dims(1 - self._inputs["mask"], axis=1)
        cell, hidden = tf.split(self._inputs["state"] * kept, 2, axis=1)
        from_input = norm(tf.matmul(x, self._parameter(scope + "wx")), "x")
        from_hidden = norm(tf.matmul(hidden, self._parameter(scope + "wh")), "h")
        gates = from_input + from_hidden + self._parameter(scope + "b")
        input_gate, forget_gate, output_gate, candidate = tf.split(gates, 4, axis=1)

        cell = tf.sigmoid(forget_gate) * cell + tf.sigmoid(input_gate) * tf.tanh(candidate)
        hidden = tf.sigmoid(output_gate) * tf.tanh(norm(cell, "c"))
        self._results["next_state"] = tf.concat([cell, hidden], axis=1)
        return hidden

    def _running_moments(self, scope: str, x: Tensor) -> Tensor:
        tf, count = self._tf, self._statistic(scope + "count")
        # Rounding to float32 before the subtraction loses digits, but those that Baselines loses.
        mean = self._cast(self._statistic(scope + "runningsum") / count, "float32")
        mean_square = self._cast(self._statistic(scope + "runningsumsq") / count, "float32")
        return (x - mean) / tf.sqrt(tf.maximum(mean_square - mean * mean, 1e-2))

    def _vec_normalize(self, settings: VecNormalize, x: Tensor) -> Tensor:
        mean = self._cast(self._weight("ob_rms/mean"), "float64")
        variance = self._cast(self._weight("ob_rms/std"), "float64")
        standardised = self._standardise(x, mean, (variance + settings.epsilon) ** 0.5)
        return self._clip(standardised, -settings.clip, settings.clip)

    def _standardise(self, x: Tensor, mean: Weight, std: Weight) -> Tensor:
        # A tiny deviation would magnify the rounding of the mean, so what float32 drops of it is subtracted as well.
        rounded = self._cast(mean, "float32")
        remainder = self._cast(mean - self._cast(rounded, "float64"), "float32")
        # This minimum changes no number. It keeps graph optimizers from adding the two constants together again.
        centred = self._tf.minimum(x - rounded, _LARGEST_FLOAT32)
        return (centred - remainder) / self._cast(std, "float32")

    def _clip(self, x: Tensor, low: float, high: float) -> Tensor:
        low, high = np.clip([low, high], -_LARGEST_FLOAT32, _LARGEST_FLOAT32).tolist()
        return self._tf.maximum(self._tf.minimum(x, high), low)

    def _flatten(self, x: Tensor) -> Tensor:
        shape = x.shape.as_list()[1:]
        return x if len(shape) == 1 else self._tf.reshape(x, [-1, int(np.prod(shape))])

    # Weights

    def _weight_and_bias(self, scope: str) -> tuple[Weight, Weight]:
        arrays, prefix = self._policy.arrays, self._policy.network.scope + scope
        for weight, bias in layers.WEIGHT_AND_BIAS:
            if prefix + weight in arrays and prefix + bias in arrays:
                break
        vector = self._parameter(scope + bias)
        if arrays[prefix + bias].ndim != 1:  # Baselines has stored the bias of a convolution in two shapes
            vector = self._tf.reshape(vector, [-1])
        return self._parameter(scope + weight), vector

    def _parameter(self, name: str) -> Weight:
        return self._cast(self._weight(self._policy.network.scope + name), "float32")

    def _statistic(self, name: str) -> Weight:
        return self._cast(self._weight(self._policy.network.scope + name), "float64")

    def _cast(self, weight: Weight, dtype: str) -> Weight:
        if isinstance(weight, (np.ndarray, np.generic)):
            return weight.astype(dtype, copy=False)
        return self._tf.cast(weight, dtype)
