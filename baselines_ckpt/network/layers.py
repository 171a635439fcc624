"""The layers that a network is described in. They name their variables, and hold no weights.

Layouts are TensorFlow's: an image is [height, width, channels], a dense weight [inputs, outputs], and a kernel
[height, width, inputs, outputs]. Flattening is implied wherever a layer needs a vector.

Saves store a layer as its ``kind`` followed by its fields, so neither may ever change its meaning.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Iterable, Iterator, Tuple

# A field's annotation also tells ``records`` how to check a stored value.
Count = int
Counts = Tuple[int, ...]
Pair = Tuple[int, int]  # height and width
Padding = str  # "VALID" or "SAME"
Layers = Tuple["Layer", ...]

#: What Baselines, tf.layers and tf.contrib.layers call the two variables of a dense layer or a convolution.
WEIGHT_AND_BIAS = [("w", "b"), ("kernel", "bias"), ("weights", "biases")]


@dataclass(frozen=True)
class Layer:
    kind: ClassVar[str]

    def in_words(self) -> str:
        """For messages. Two layers that compute different things from the same variables must differ in this."""
        raise NotImplementedError


@dataclass(frozen=True)
class ScopedLayer(Layer):
    """A layer with variables, whose names start with the network's scope and then this one."""

    scope: str


@dataclass(frozen=True)
class Dense(ScopedLayer):
    kind = "dense"

    def in_words(self) -> str:
        return "a dense layer"


@dataclass(frozen=True)
class Conv(ScopedLayer):
    kind = "conv"
    strides: Pair
    padding: Padding

    def in_words(self) -> str:
        return f"a convolution with strides {list(self.strides)} and {self.padding} padding"


@dataclass(frozen=True)
class LayerNorm(ScopedLayer):
    """Its variables are ``gamma`` and ``beta``."""

    kind = "layer_norm"
    epsilon: float = 1e-12

    def in_words(self) -> str:
        return "layer norm"


@dataclass(frozen=True)
class Lstm(ScopedLayer):
    """Its variables are ``wx``, ``wh`` and ``b``, with the gates in the order input, forget, output, candidate."""

    kind = "lstm"

    def in_words(self) -> str:
        return "an LSTM"


@dataclass(frozen=True)
class LayerNormLstm(ScopedLayer):
    """Beside an Lstm's variables it has a gain and a bias for each norm: ``gx``, ``bx``, ``gh``, ``bh``, and so on."""

    kind = "lnlstm"

    def in_words(self) -> str:
        return "an LSTM with layer norm"


@dataclass(frozen=True)
class RunningMoments(ScopedLayer):
    """Standardises its input by the variables ``runningsum``, ``runningsumsq`` and ``count``."""

    kind = "running_moments"

    def in_words(self) -> str:
        return "standardisation"


@dataclass(frozen=True)
class Standardise(ScopedLayer):
    """Computes ``(x - mean) / (std + epsilon)`` from the variables ``mean`` and ``std``, which is a deviation."""

    kind = "standardise"
    epsilon: float = 0.0

    def in_words(self) -> str:
        return "standardisation"


@dataclass(frozen=True)
class Projection(ScopedLayer):
    """Multiplies by the variable ``matrix``, [inputs, outputs], which training leaves alone."""

    kind = "projection"

    def in_words(self) -> str:
        return "a fixed projection"


@dataclass(frozen=True)
class Activation(Layer):
    """Stored under the name of its function, which is a key of ACTIVATIONS."""

    function: str
    slope: float | None = None  # of leaky_relu

    def in_words(self) -> str:
        return self.function if self.slope is None else f"{self.function} with the slope {self.slope:g}"


@dataclass(frozen=True)
class MaxPool(Layer):
    kind = "max_pool"
    size: Pair
    strides: Pair
    padding: Padding

    def in_words(self) -> str:
        return f"max pooling over {list(self.size)} with strides {list(self.strides)} and {self.padding} padding"


@dataclass(frozen=True)
class Divide(Layer):
    kind = "divide"
    divisor: float

    def in_words(self) -> str:
        return f"a division by {self.divisor:g}"


@dataclass(frozen=True)
class Clip(Layer):
    kind = "clip"
    low: float
    high: float

    def in_words(self) -> str:
        return f"clipping to [{self.low:g}, {self.high:g}]"


@dataclass(frozen=True)
class OneHot(Layer):
    kind = "one_hot"
    depth: Count

    @property
    def input_shape(self) -> tuple[int, ...]:
        return ()

    @property
    def width(self) -> int:
        return self.depth

    def in_words(self) -> str:
        return f"a one-hot encoding of {self.depth} values"


@dataclass(frozen=True)
class MultiOneHot(Layer):
    """Encodes each number of a vector, and joins the results."""

    kind = "multi_one_hot"
    depths: Counts

    @property
    def input_shape(self) -> tuple[int, ...]:
        return (len(self.depths),)

    @property
    def width(self) -> int:
        return sum(self.depths)

    def in_words(self) -> str:
        return f"one-hot encodings of {list(self.depths)} values"


@dataclass(frozen=True)
class Expectation(Layer):
    """The mean of each of several distributions, which are given as logits of evenly spaced values."""

    kind = "expectation"
    atoms: Count
    low: float
    high: float

    def in_words(self) -> str:
        return f"an expectation over {self.atoms} values from {self.low:g} to {self.high:g}"


@dataclass(frozen=True)
class Residual(Layer):
    """Adds its input to the output of its layers."""

    kind = "residual"
    layers: Layers

    def in_words(self) -> str:
        return f"a residual block of {len(self.layers)} layers"


LAYERS = (
    Dense,
    Conv,
    LayerNorm,
    Lstm,
    LayerNormLstm,
    RunningMoments,
    Standardise,
    Projection,
    MaxPool,
    Divide,
    Clip,
    OneHot,
    MultiOneHot,
    Expectation,
    Residual,
)

ACTIVATIONS = {
    "tanh": Activation("tanh"),
    "relu": Activation("relu"),
    "elu": Activation("elu"),
    "selu": Activation("selu"),
    "sigmoid": Activation("sigmoid"),
    "softplus": Activation("softplus"),
    "silu": Activation("silu"),
    "leaky_relu": Activation("leaky_relu", 0.2),  # the default of tf.nn.leaky_relu
}


def walk(layers: Iterable[Layer]) -> Iterator[Layer]:
    """Each layer, followed by those inside it."""
    for layer in layers:
        yield layer
        if isinstance(layer, Residual):
            yield from walk(layer.layers)
