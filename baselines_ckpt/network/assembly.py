"""Join the description of a network to its weights, following the shapes through it."""

from __future__ import annotations

from typing import Mapping

import numpy as np

from . import encoding, heads, layers
from . import operations as ops
from .errors import UnusableNetwork
from .layers import WEIGHT_AND_BIAS, Layer, Layers, Pair
from .schema import ActionBounds, Network, VecNormalize

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def assemble(network: Network, arrays: Mapping[str, np.ndarray]) -> ops.Policy:
    """Raises UnusableNetwork if an array is missing, or has a shape that does not fit its place."""
    observation = network.observation
    sizes = dict(observation.parts)
    if sizes and (len(sizes) != len(observation.parts) or observation.shape != (sum(sizes.values()),)):
        raise UnusableNetwork(f"the parts of its observation do not make up the shape {list(observation.shape)}")
    variables = _Variables(arrays, network.scope)
    shared = _Branch(variables, observation.shape)
    if network.vec_normalize is not None:
        if not observation.dtype.startswith("float"):
            raise UnusableNetwork(
                f"VecNormalize's output was rounded to {observation.dtype} on its way into the network"
            )
        shared.add_vec_normalize(network.vec_normalize, _Variables(arrays, "ob_rms/"))
    shared.extend(network.shared)

    policy = shared.fork(network.policy)
    width = policy.flatten()
    value, value_width = None, None
    if network.value is not None:
        value = shared.fork(network.value)
        value_width = value.flatten()

    head = _fitted_head(network.head, width, value_width)
    logstd = variables.row(head.logstd, width) if isinstance(head, heads.Gaussian) else None
    bounds = _bounds_in_use(network, width)
    if bounds is not None and not network.rescale_actions and isinstance(head, heads.Deterministic):
        policy.add_arithmetic("mul", "action_scale", np.array(bounds.high))

    state_sizes = shared.state_sizes + policy.state_sizes + (value.state_sizes if value else [])
    if len(state_sizes) > 1:
        raise UnusableNetwork("it has more than one LSTM")

    return ops.Policy(
        obs_shape=observation.shape,
        obs_dtype=_input_dtype(network),
        state_size=sum(state_sizes),
        shared=shared.operations,
        policy=policy.operations,
        value=value.operations if value else None,
        head=head,
        logstd=logstd,
        to_action=_to_action(network, bounds),
        width=width,
        network=network,
        arrays=arrays,
    )


def _to_action(network: Network, bounds: ActionBounds | None) -> list[ops.Operation]:
    operations: list[ops.Operation] = []
    if isinstance(network.head, heads.SquashedGaussian):
        operations.append(layers.ACTIVATIONS["tanh"])
    if bounds is not None and network.rescale_actions:
        operations += [
            layers.Clip(-1.0, 1.0),
            ops.Arithmetic("mul", "action_scale", bounds.radius.astype(np.float32)),
            ops.Arithmetic("add", "action_centre", bounds.centre.astype(np.float32)),
        ]
    if bounds is not None and network.clip_actions:
        operations += [
            ops.Arithmetic("maximum", "action_low", np.array(bounds.low, np.float32)),
            ops.Arithmetic("minimum", "action_high", np.array(bounds.high, np.float32)),
        ]
    return operations


def _bounds_in_use(network: Network, width: int) -> ActionBounds | None:
    """The action bounds, if the action is computed from them."""
    action, bounds = network.head.outputs(width)[0], network.action_bounds
    is_scaled = network.rescale_actions or network.clip_actions or isinstance(network.head, heads.Deterministic)
    if bounds is None or not is_scaled or action.dtype != "float32":
        return None
    if action.shape != (len(bounds.high),):
        raise UnusableNetwork(f"it has {action.shape[0]} outputs for {len(bounds.high)} actions")
    return bounds


def _fitted_head(head: heads.Head, width: int, value_width: int | None) -> heads.Head:
    if isinstance(head, heads.MultiCategorical) and sum(head.sizes) != width:
        raise UnusableNetwork(f"it has {width} outputs for choices of the sizes {list(head.sizes)}")
    if isinstance(head, heads.SplitGaussian) and width % 2:
        raise UnusableNetwork(f"its {width} outputs cannot be halved into a mean and a deviation")
    if value_width is None and isinstance(head, heads.Dueling):
        raise UnusableNetwork("its dueling head has no value branch")
    if value_width in (None, 1):
        return head
    if isinstance(head, heads.Categorical) and value_width == width:
        return heads.CategoricalWithQ()
    raise UnusableNetwork(f"its critic has {value_width} outputs")


def _input_dtype(network: Network) -> str:
    if encoding.at_start_of(network.shared + network.policy) and network.vec_normalize is None:
        return "int64"
    is_image = network.observation.dtype == "uint8" and len(network.observation.shape) == 3
    return "uint8" if is_image else "float32"


class _Variables:
    """The arrays under one scope. Each is asked for with the shape that it must have, where None is any length."""

    def __init__(self, arrays: Mapping[str, np.ndarray], scope: str) -> None:
        self._arrays = arrays
        self._scope = scope

    def weight(self, name: str, *shape: int | None) -> np.ndarray:
        return self.statistic(name, *shape).astype(np.float32, copy=False)

    def statistic(self, name: str, *shape: int | None) -> np.ndarray:
        """The array at the precision that it was saved in."""
        name = self._scope + name
        if name not in self._arrays:
            raise UnusableNetwork(f"it lacks {name}")
        array = self._arrays[name]
        lengths_fit = all(wanted in (None, length) for wanted, length in zip(shape, array.shape))
        if array.ndim != len(shape) or not lengths_fit:
            needed = ", ".join("any" if length is None else str(length) for length in shape)
            raise UnusableNetwork(f"{name} has the shape {list(array.shape)} where [{needed}] is needed")
        if array.size == 0 or array.dtype.kind in "bc":
            raise UnusableNetwork(f"{name} holds no real numbers")
        return array

    def row(self, name: str, width: int) -> np.ndarray:
        """A vector, which may be stored as a matrix of one row."""
        if np.ndim(self._arrays.get(self._scope + name, 0)) == 1:
            return self.weight(name, width)
        return self.weight(name, 1, width)[0]

    def channel_bias(self, name: str, channels: int) -> np.ndarray:
        """Baselines has stored the bias of a convolution in two shapes."""
        if self._arrays[self._scope + name].ndim == 1:
            return self.weight(name, channels)
        return self.weight(name, 1, channels, 1, 1).ravel()

    def weight_and_bias_names(self, scope: str) -> tuple[str, str]:
        prefix = self._scope + scope
        for weight, bias in WEIGHT_AND_BIAS:
            if prefix + weight in self._arrays and prefix + bias in self._arrays:
                return scope + weight, scope + bias
        raise UnusableNetwork(f"it lacks the weight or the bias of {prefix}")


class _Branch:
    """A growing list of operations, and the shape of one example after them as TensorFlow would lay it out."""

    def __init__(self, variables: _Variables, shape: tuple[int, ...], channels_first: bool = False) -> None:
        self.variables = variables
        self.shape = shape
        self.channels_first = channels_first
        self.operations: list[ops.Operation] = []
        self.state_sizes: list[int] = []

    def fork(self, further: Layers) -> _Branch:
        """A new branch that starts where this one ends."""
        branch = _Branch(self.variables, self.shape, self.channels_first)
        branch.extend(further)
        return branch

    def extend(self, further: Layers) -> None:
        for layer in further:
            self.add(layer)

    def add(self, layer: Layer) -> None:
        if isinstance(layer, layers.Activation):
            self.operations.append(layer)
        elif isinstance(layer, layers.Dense):
            self.add_dense(layer)
        elif isinstance(layer, layers.Conv):
            self.add_conv(layer)
        elif isinstance(layer, layers.MaxPool):
            self.add_max_pool(layer)
        elif isinstance(layer, layers.LayerNorm):
            self.add_layer_norm(layer)
        elif isinstance(layer, layers.Residual):
            self.add_residual(layer)
        elif isinstance(layer, (layers.Lstm, layers.LayerNormLstm)):
            self.add_lstm(layer)
        elif isinstance(layer, (layers.OneHot, layers.MultiOneHot)):
            self.add_one_hot(layer)
        elif isinstance(layer, layers.Expectation):
            self.add_expectation(layer)
        elif isinstance(layer, layers.Divide):
            self.add_arithmetic("div", "divisor", np.array(layer.divisor))
        elif isinstance(layer, layers.Clip):
            self.add_clip(layer.low, layer.high)
        elif isinstance(layer, layers.RunningMoments):
            self.add_running_moments(layer)
        elif isinstance(layer, layers.Standardise):
            self.add_standardise(layer)
        elif isinstance(layer, layers.Projection):
            matrix = self.variables.weight(layer.scope + "matrix", self.flatten(), None)
            self.add_arithmetic("matmul", layer.scope + "matrix", matrix)
            self.shape = matrix.shape[1:]
        else:
            raise NotImplementedError(f"assembly has no case for {layer}")

    def add_dense(self, layer: layers.Dense) -> None:
        inputs = self.flatten()
        weight_name, bias_name = self.variables.weight_and_bias_names(layer.scope)
        weight = self.variables.weight(weight_name, inputs, None)
        outputs = weight.shape[1]
        self.operations.append(ops.Dense(layer.scope, weight.T, self.variables.weight(bias_name, outputs)))
        self.shape = (outputs,)

    def add_conv(self, layer: layers.Conv) -> None:
        self.move_channels(first=True)
        weight_name, bias_name = self.variables.weight_and_bias_names(layer.scope)
        kernel = self.variables.weight(weight_name, None, None, self.shape[2], None)
        height, width, _, filters = kernel.shape
        bias = self.variables.channel_bias(bias_name, filters)
        pads = self.slide((height, width), layer.strides, layer.padding, filters)
        self.operations.append(ops.Conv(layer.scope, kernel.transpose(3, 2, 0, 1), bias, layer.strides, pads))

    def add_max_pool(self, layer: layers.MaxPool) -> None:
        self.move_channels(first=True)
        pads = self.slide(layer.size, layer.strides, layer.padding, channels=self.shape[2])
        self.operations.append(ops.MaxPool(layer.size, layer.strides, pads))

    def add_layer_norm(self, layer: layers.LayerNorm) -> None:
        width = self.flatten()
        gamma = self.variables.weight(layer.scope + "gamma", width)
        beta = self.variables.weight(layer.scope + "beta", width)
        self.operations.append(ops.LayerNorm(layer.scope, gamma, beta, layer.epsilon))

    def add_residual(self, layer: layers.Residual) -> None:
        if len(self.shape) == 3:
            self.move_channels(first=True)
        block = self.fork(layer.layers)
        if block.shape != self.shape:
            raise UnusableNetwork(f"a residual block turns {list(self.shape)} into {list(block.shape)}")
        block.move_channels(first=self.channels_first)
        self.operations.append(ops.Residual(block.operations))
        self.state_sizes += block.state_sizes

    def add_lstm(self, layer: layers.Lstm | layers.LayerNormLstm) -> None:
        scope, inputs = layer.scope, self.flatten()
        size = len(self.variables.weight(scope + "wh", None, None))
        wx = self.variables.weight(scope + "wx", inputs, 4 * size)
        wh = self.variables.weight(scope + "wh", size, 4 * size)
        bias = self.variables.weight(scope + "b", 4 * size)

        norms = None
        if isinstance(layer, layers.LayerNormLstm):
            # The bias of the gates is added after the norm, so it joins that norm's own.
            norms = ops.LstmNorms(
                input=self.lstm_norm(scope, "x", 4 * size, extra_bias=bias),
                hidden=self.lstm_norm(scope, "h", 4 * size),
                cell=self.lstm_norm(scope, "c", size),
            )
        from_input = ops.Dense(scope + "wx", wx.T, None if norms else bias)
        from_hidden = ops.Dense(scope + "wh", wh.T, None)
        self.operations.append(ops.Lstm(scope, size, from_input, from_hidden, norms))
        self.shape = (size,)
        self.state_sizes.append(2 * size)

    def lstm_norm(self, scope: str, letter: str, width: int, extra_bias: np.ndarray | int = 0) -> ops.LayerNorm:
        gain = self.variables.weight(f"{scope}g{letter}", width)
        bias = self.variables.weight(f"{scope}b{letter}", width)
        return ops.LayerNorm(f"{scope}norm_{letter}", gain, bias + extra_bias, epsilon=1e-5)

    def add_one_hot(self, layer: encoding.Encoding) -> None:
        if self.shape != layer.input_shape or not layer.width:
            raise UnusableNetwork(f"it has {layer.in_words()} for observations of the shape {list(self.shape)}")
        self.operations.append(layer)
        self.shape = (layer.width,)

    def add_expectation(self, layer: layers.Expectation) -> None:
        width = self.flatten()
        if width % layer.atoms:
            raise UnusableNetwork(f"it has {width} outputs for distributions of {layer.atoms} atoms")
        self.operations.append(ops.Expectation(np.linspace(layer.low, layer.high, layer.atoms, dtype=np.float32)))
        self.shape = (width // layer.atoms,)

    def add_clip(self, low: float, high: float) -> None:
        # A float64 graph can have bounds that torch would refuse to round.
        low, high = np.clip([low, high], -_LARGEST_FLOAT32, _LARGEST_FLOAT32).tolist()
        self.operations.append(layers.Clip(low, high))

    def add_running_moments(self, layer: layers.RunningMoments) -> None:
        self.move_channels(first=False)
        count = self.variables.statistic(layer.scope + "count")
        total = self.variables.statistic(layer.scope + "runningsum", *self.shape)
        total_of_squares = self.variables.statistic(layer.scope + "runningsumsq", *self.shape)
        # Rounding to float32 before the subtraction loses digits, but those that Baselines loses.
        mean = (total / count).astype(np.float32)
        variance = (total_of_squares / count).astype(np.float32) - np.square(mean)
        self.add_arithmetic("sub", "running_mean", mean)
        self.add_arithmetic("div", "running_std", np.sqrt(np.maximum(variance, np.float32(1e-2))))

    def add_standardise(self, layer: layers.Standardise) -> None:
        self.move_channels(first=False)
        mean = self.variables.statistic(layer.scope + "mean", *self.shape)
        std = self.variables.statistic(layer.scope + "std", *self.shape)
        self.add_centring_and_scaling(layer.scope, mean, std + layer.epsilon)

    def add_vec_normalize(self, settings: VecNormalize, statistics: _Variables) -> None:
        mean = statistics.statistic("mean", *self.shape)
        variance = statistics.statistic("std", *self.shape)
        self.add_centring_and_scaling("ob_", mean, np.sqrt(variance + settings.epsilon))
        self.add_clip(-settings.clip, settings.clip)

    def add_centring_and_scaling(self, prefix: str, mean: np.ndarray, std: np.ndarray) -> None:
        # Statistics are often float64, which many runtimes lack. Where an input hardly varies, dividing by its tiny
        # deviation would magnify the rounding of its mean, so what float32 drops of the mean is subtracted as well.
        self.add_arithmetic("sub", prefix + "mean", mean)
        self.add_arithmetic("sub", prefix + "mean_remainder", mean - mean.astype(np.float32))
        self.add_arithmetic("div", prefix + "std", std)

    def add_arithmetic(self, operator: str, name: str, operand: np.ndarray) -> None:
        self.operations.append(ops.Arithmetic(operator, name, np.asarray(operand, np.float32)))

    def flatten(self) -> int:
        """Make each example a vector, and return its length."""
        self.move_channels(first=False)  # the next layer's weights are in TensorFlow's order
        if len(self.shape) != 1:
            self.operations.append(ops.Flatten(len(self.shape)))
            self.shape = (int(np.prod(self.shape)),)
        return self.shape[0]

    def move_channels(self, first: bool) -> None:
        if first and len(self.shape) != 3:
            raise UnusableNetwork(f"it takes images of height, width and channels, not {list(self.shape)}")
        if first != self.channels_first:
            self.operations.append(ops.MoveChannels(first))
            self.channels_first = first

    def slide(self, size: Pair, strides: Pair, padding: str, channels: int) -> tuple[int, ...]:
        """Move a window over the image, and return the padding at the top, left, bottom and right."""
        lengths, before, after = [], [], []
        for length, window, stride in zip(self.shape, size, strides):
            pad = 0
            if padding == "SAME":
                under_last_window = length % stride or stride
                pad = max(window - under_last_window, 0)
            lengths.append((length + pad - window) // stride + 1)
            before.append(pad // 2)
            after.append(pad - pad // 2)  # TensorFlow puts an odd pixel at the end
        if min(lengths) < 1:
            raise UnusableNetwork(f"a window of {list(size)} does not fit in an image of {list(self.shape)}")
        self.shape = (*lengths, channels)
        return (*before, *after)
