"""Join the facts about a network (see ``network.tracing``) to its weights, following the shapes through it."""

from __future__ import annotations

import copy
from typing import Any, Mapping, Sequence

import numpy as np

from ..checkpoint import Checkpoint
from ..network.tracing import WEIGHT_AND_BIAS
from . import network as net
from .stock import ACTIVATIONS

_HEADS = ("categorical", "gaussian", "q", "dueling", "deterministic")


class Misfit(Exception):
    """The facts and the weights do not make a network."""


def assemble(facts: Mapping[str, Any], weights: Checkpoint, assumptions: Sequence[str]) -> net.Network:
    shape, dtype = tuple(map(int, facts["observation"]["shape"])), facts["observation"]["dtype"]
    shared = _Branch(weights, facts["scope"], shape)
    if "vec_normalize" in facts:
        if not dtype.startswith("float"):
            raise Misfit(f"VecNormalize's output was rounded to {dtype} on its way into the network")
        shared.vec_normalize(**facts["vec_normalize"])
    shared.extend(facts["shared"])
    policy = shared.fork(facts["policy"]).flatten()
    value = shared.fork(facts["value"]).flatten() if facts.get("value") is not None else None

    head, (width,) = facts["head"], policy.shape
    if head not in _HEADS:
        raise Misfit(f"this release has no {head!r} head")
    if value and value.shape != (1,):
        if head != "categorical" or value.shape != policy.shape:
            raise Misfit(f"its critic has {value.shape[0]} outputs")
        head = "acer"
    if head == "dueling" and not value:
        raise Misfit("its dueling head has no value branch")
    if head == "deterministic" and "action_bounds" in facts:
        policy.arithmetic("mul", "action_scale", np.reshape(facts["action_bounds"][1], width))
    logstd = policy.variable(facts["logstd"], 1, width)[0] if head == "gaussian" else None

    layers = [*shared.layers, *policy.layers, *(value.layers if value else [])]
    states = [2 * layer.size for layer in layers if isinstance(layer, net.Lstm)]
    if len(states) > 1:
        raise Misfit("it has more than one LSTM")
    if layers and isinstance(layers[0], net.OneHot):
        dtype = "int64"
    elif dtype != "uint8" or len(shape) != 3:
        dtype = "float32"
    branches = shared.layers, policy.layers, value.layers if value else None
    return net.Network(shape, dtype, sum(states), *branches, head, logstd, width, tuple(assumptions))


class _Branch:
    """A growing list of layers, and the shape of one example after them as TensorFlow would lay it out."""

    def __init__(self, weights: Checkpoint, scope: str, shape: tuple[int, ...]) -> None:
        self.weights, self.scope, self.shape = weights, scope, shape
        self.layers: list[Any] = []
        self.channels_first = False

    def extend(self, facts: Sequence[Any]) -> None:
        for kind, *arguments in facts:
            if kind in ACTIVATIONS:
                self.layers.append(net.Activation(kind, *map(float, arguments)))
            elif hasattr(self, "add_" + kind):
                getattr(self, "add_" + kind)(*arguments)
            else:
                raise Misfit(f"this release has no {kind!r} layer")

    def fork(self, facts: Sequence[Any]) -> _Branch:
        branch = copy.copy(self)
        branch.layers = []
        branch.extend(facts)
        return branch

    def add_dense(self, scope: str) -> None:
        self.flatten()
        weight_name, bias_name = self.weight_and_bias(scope)
        weight = self.variable(weight_name, self.shape[0], None)
        self.shape = weight.shape[1:]
        self.layers.append(net.Dense(scope, weight.T, self.variable(bias_name, *self.shape)))

    def add_conv(self, scope: str, strides: Sequence[int], padding: str) -> None:
        self.move_channels(first=True)
        weight_name, bias_name = self.weight_and_bias(scope)
        weight = self.variable(weight_name, None, None, self.shape[2], None)
        filters = weight.shape[3]
        stored = (filters,) if self.weights[self.scope + bias_name].ndim == 1 else (1, filters, 1, 1)
        bias = self.variable(bias_name, *stored).ravel()
        pads = self.slide(weight.shape[:2], strides, padding, filters)
        self.layers.append(net.Conv(scope, weight.transpose(3, 2, 0, 1), bias, tuple(strides), pads))

    def add_max_pool(self, size: Sequence[int], strides: Sequence[int], padding: str) -> None:
        self.move_channels(first=True)
        self.layers.append(net.MaxPool(tuple(size), tuple(strides), self.slide(size, strides, padding, self.shape[2])))

    def add_layer_norm(self, scope: str) -> None:
        self.flatten()
        gamma, beta = (self.variable(scope + name, *self.shape) for name in ("gamma", "beta"))
        self.layers.append(net.LayerNorm(scope, gamma, beta, 1e-12))

    def add_residual(self, facts: Sequence[Any]) -> None:
        if len(self.shape) == 3:
            self.move_channels(first=True)
        block = self.fork(facts)
        if block.shape != self.shape:
            raise Misfit(f"a residual block turns {list(self.shape)} into {list(block.shape)}")
        self.layers.append(net.Residual(block.layers))

    def add_lstm(self, scope: str, layer_norm: bool = False) -> None:
        self.flatten()
        size = len(self.variable(scope + "wh", None, None))
        wx, wh = self.variable(scope + "wx", self.shape[0], 4 * size), self.variable(scope + "wh", size, 4 * size)
        bias = self.variable(scope + "b", 4 * size)
        self.shape = (size,)

        def norm(letter: str, width: int, extra_bias: Any = 0) -> list[Any]:
            if not layer_norm:
                return []
            gain, shift = (self.variable(scope + prefix + letter, width) for prefix in "gb")
            return [net.LayerNorm(f"{scope}norm_{letter}", gain, shift + extra_bias, 1e-5)]

        from_input = [net.Dense(scope + "wx", wx.T, None if layer_norm else bias), *norm("x", 4 * size, bias)]
        from_hidden = [net.Dense(scope + "wh", wh.T, None), *norm("h", 4 * size)]
        self.layers.append(net.Lstm(scope, size, from_input, from_hidden, norm("c", size)))

    def add_lnlstm(self, scope: str) -> None:
        self.add_lstm(scope, layer_norm=True)

    def add_one_hot(self, depth: int) -> None:
        if self.shape:
            raise Misfit("its observations are several one-hot numbers")
        self.shape = (int(depth),)
        self.layers.append(net.OneHot(int(depth)))

    def add_divide(self, by: float) -> None:
        self.arithmetic("div", "divisor", float(by))

    def add_clip(self, low: float, high: float) -> None:
        self.layers.append(net.Clip(float(low), float(high)))

    def add_running_moments(self, scope: str) -> None:
        self.move_channels(first=False)
        count = self.checked(self.scope + scope + "count")
        # Rounding to float32 before the subtraction loses digits, but those that Baselines loses.
        mean, mean_square = (
            (self.checked(self.scope + scope + name, *self.shape) / count).astype(np.float32)
            for name in ("runningsum", "runningsumsq")
        )
        self.arithmetic("sub", "running_mean", mean)
        self.arithmetic("div", "running_std", np.sqrt(np.maximum(mean_square - np.square(mean), np.float32(1e-2))))

    def vec_normalize(self, clip: float, epsilon: float) -> None:
        mean, variance = (self.checked("ob_rms/" + name, *self.shape) for name in ("mean", "std"))
        # VecNormalize works in float64, which many runtimes lack. Where an input hardly varies, dividing by its tiny
        # deviation would magnify the rounding of its mean, so what float32 drops of the mean is subtracted as well.
        self.arithmetic("sub", "ob_mean", mean)
        self.arithmetic("sub", "ob_mean_remainder", mean - mean.astype(np.float32))
        self.arithmetic("div", "ob_std", np.sqrt(variance + epsilon))
        self.add_clip(-clip, clip)

    def arithmetic(self, operation: str, name: str, operand: Any) -> None:
        self.layers.append(net.Arithmetic(operation, name, np.asarray(operand, np.float32)))

    def flatten(self) -> _Branch:
        self.move_channels(first=False)  # the next layer's weights are in TensorFlow's order
        if len(self.shape) != 1:
            self.layers.append(net.Flatten(len(self.shape)))
            self.shape = (int(np.prod(self.shape)),)
        return self

    def move_channels(self, first: bool) -> None:
        if first and len(self.shape) != 3:
            raise Misfit(f"it takes images of height, width and channels, not {list(self.shape)}")
        if first != self.channels_first:
            self.layers.append(net.MoveChannels(first))
            self.channels_first = first

    def slide(self, size: Sequence[int], strides: Sequence[int], padding: str, channels: int) -> tuple[int, ...]:
        """Move a window over the image, and return the padding. TensorFlow puts an odd pixel at the end."""
        lengths, pads = [], []
        for length, window, stride in zip(self.shape, size, strides):
            pads.append({"VALID": 0, "SAME": max(window - (length % stride or stride), 0)}[padding])
            lengths.append((length + pads[-1] - window) // stride + 1)
        if min(lengths) < 1:
            raise Misfit(f"a window of {list(size)} does not fit in an image of {list(self.shape)}")
        self.shape = (*lengths, channels)
        return (*(pad // 2 for pad in pads), *(pad - pad // 2 for pad in pads))

    def weight_and_bias(self, scope: str) -> tuple[str, str]:
        for weight, bias in WEIGHT_AND_BIAS:
            if self.scope + scope + weight in self.weights and self.scope + scope + bias in self.weights:
                return scope + weight, scope + bias
        raise Misfit(f"it lacks the weight or the bias of {self.scope}{scope}")

    def variable(self, name: str, *shape: int | None) -> np.ndarray:
        return self.checked(self.scope + name, *shape).astype(np.float32, copy=False)

    def checked(self, name: str, *shape: int | None) -> np.ndarray:
        if name not in self.weights:
            raise Misfit(f"it lacks {name}")
        array = self.weights[name]
        if array.ndim != len(shape) or any(want not in (None, have) for want, have in zip(shape, array.shape)):
            wanted = ", ".join("any" if length is None else str(length) for length in shape)
            raise Misfit(f"{name} has the shape {list(array.shape)} where [{wanted}] is needed")
        return array
