"""The graphs that Baselines and TensorFlow build for each layer and head, as patterns. "x" is a layer's input."""

from __future__ import annotations

from typing import Callable, NamedTuple, Tuple

from ..description.layers import WEIGHT_AND_BIAS
from .patterns import Input, Number, Op, Pattern, Variable

_X = Input("x")
_HEAD = Input("head")

#: Gives the mean and the variance of each example.
Moments = Callable[[Pattern], Tuple[Op, Op]]


def _moments(x: Pattern) -> tuple[Op, Op]:
    mean = Op("Mean", x, 1)
    return mean, Op("Mean", Op("SquaredDifference", x, mean), 1)


def _corrected_moments(x: Pattern) -> tuple[Op, Op]:
    """Recent TensorFlow takes out the rounding error of the mean."""
    mean = Op("Mean", x, 1)
    centred = Op("Sub", x, mean)
    variance = Op("Sub", Op("Mean", Op("Square", centred), 1), Op("Square", Op("Mean", centred, 1)))
    return mean, Op("Maximum", variance, 0)


def _layer_norm(moments: Moments) -> Op:
    mean, variance = moments(_X)
    factor = Op("Mul", Op("Rsqrt", Op("Add", variance, 1e-12)), Variable("gamma"))
    shift = Op("Sub", Variable("beta"), Op("Mul", mean, factor))
    return Op("Add", Op("Mul", _X, factor), shift)


def _split(x: Pattern, parts: int) -> list[Op]:
    return [Op(f"Split {part}/{parts}", 1, x) for part in range(parts)]


class LstmFormula(NamedTuple):
    output: Op
    next_state: Op
    has_layer_norm: bool


def _lstm(moments: Moments | None) -> LstmFormula:
    def norm(x: Op, letter: str) -> Op:
        if moments is None:
            return x
        mean, variance = moments(x)
        standardised = Op("RealDiv", Op("Sub", x, mean), Op("Sqrt", Op("Add", variance, 1e-5)))
        return Op("Add", Op("Mul", standardised, Variable("g" + letter)), Variable("b" + letter))

    kept = Op("Sub", 1, Input("mask"))
    cell, hidden = [Op("Mul", half, kept) for half in _split(Input("state"), 2)]
    from_input = norm(Op("MatMul", _X, Variable("wx")), "x")
    from_hidden = norm(Op("MatMul", hidden, Variable("wh")), "h")
    gates = Op("Add", Op("Add", from_input, from_hidden), Variable("b"))
    input_gate, forget_gate, output_gate, candidate = _split(gates, 4)

    remembered = Op("Mul", Op("Sigmoid", forget_gate), cell)
    written = Op("Mul", Op("Sigmoid", input_gate), Op("Tanh", candidate))
    cell = Op("Add", remembered, written)
    hidden = Op("Mul", Op("Sigmoid", output_gate), Op("Tanh", norm(cell, "c")))
    return LstmFormula(hidden, Op("ConcatV2", cell, hidden, 1), has_layer_norm=moments is not None)


def _running_moments() -> list[Op]:
    mean = Op("RealDiv", Variable("runningsum"), Variable("count"))
    mean_square = Op("RealDiv", Variable("runningsumsq"), Variable("count"))
    std = Op("Sqrt", Op("Maximum", Op("Sub", mean_square, Op("Square", mean)), 1e-2))
    centred = Op("Sub", _X, mean)
    # The second is ddpg's. Since std is at least 0.1, its 1e-8 only rounds.
    return [Op("RealDiv", centred, std), Op("RealDiv", centred, Op("Add", std, 1e-8))]


def _convolutions() -> list[Op]:
    patterns = []
    for weight, bias in WEIGHT_AND_BIAS:
        conv = Op("Conv2D", _X, Variable(weight))
        patterns.append(Op("Add", conv, Variable(bias)))
        patterns.append(Op("Add", Variable(bias), conv))  # as in Baselines 0.1.5
    return patterns


def _gaussian_sample() -> Op:
    logstd_for_each_row = Op("Add", Op("Mul", _HEAD, 0), Variable("logstd"))
    mean, logstd = _split(Op("ConcatV2", _HEAD, logstd_for_each_row, 1), 2)
    return Op("Add", mean, Op("Mul", Op("Exp", logstd), Input("noise")))


# Layers. Each has a list, with a pattern for each way in which it is built.
DENSE = [Op("Add", Op("MatMul", _X, Variable(weight)), Variable(bias)) for weight, bias in WEIGHT_AND_BIAS]
CONV = _convolutions()
ACTIVATION = [Op(name, _X) for name in ("Tanh", "Relu", "Elu", "Selu", "Sigmoid", "Softplus")]
LEAKY_RELU = [Op("LeakyRelu", _X), Op("Maximum", Op("Mul", Number("slope"), _X), _X)]  # the second is older
MAX_POOL = [Op("MaxPool", _X)]
DIVIDE = [Op("RealDiv", _X, Number("divisor"))]
CLIP = [
    Op("Maximum", Op("Minimum", _X, Number("high")), Number("low")),
    Op("ClipByValue", _X, Number("low"), Number("high")),  # as in TensorFlow 1.8
]
ONE_HOT = [Op("OneHot", _X, Number("depth"), 1, 0)]
LAYER_NORM = [_layer_norm(_moments), _layer_norm(_corrected_moments)]
RUNNING_MOMENTS = _running_moments()
LSTM = [_lstm(None), _lstm(_moments), _lstm(_corrected_moments)]
RESIDUAL = [Op("Add", Input("block"), _X)]

# How an action comes from the tensor "head".
CATEGORICAL_SAMPLE = Op("ArgMax", Op("Sub", _HEAD, Op("Log", Op("Neg", Op("Log", Input("noise"))))), Number("axis"))
GAUSSIAN_SAMPLE = _gaussian_sample()
BERNOULLI_SAMPLE = Op("Less", Input("noise"), Op("Sigmoid", _HEAD))
GREEDY_ACTION = Op("ArgMax", _HEAD, 1)

DUELING_Q = Op("Add", Input("value"), Op("Sub", Input("advantages"), Op("Mean", Input("advantages"), 1)))
