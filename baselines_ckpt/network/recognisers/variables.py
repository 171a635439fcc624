"""The variables of a save, and which of them a network has found a place for.

A variable with no place shows that the network computes something else than the one that it is taken for.
"""

from __future__ import annotations

import itertools
import re
from typing import Iterable, Mapping

import numpy as np

from ...errors import abridged, printable
from .. import weight_layouts
from ..description import scopes
from ..description.layers import (
    ACTIVATIONS,
    Activation,
    Conv,
    Dense,
    Layer,
    LayerNorm,
    LayerNormLstm,
    Layers,
    Lstm,
    Pair,
    walk,
)
from ..errors import UnknownNetwork

MAX_LISTED = 20  # names in one message
LSTM_NORMS = ("gx", "bx", "gh", "bh", "gc", "bc")
#: The convolutions of the network in DeepMind's Nature paper, which every library has for images.
NATURE_KERNELS = [(8, 8), (4, 4), (3, 3)]
NATURE_STRIDES = [4, 2, 1]
#: By the lower-case name of a class or a function of torch or Keras. The slope is torch's default.
NAMED_ACTIVATIONS = {**ACTIVATIONS, "leakyrelu": Activation("leaky_relu", 0.01), "swish": ACTIVATIONS["silu"]}


class Variables:
    """Hands out the ``saved`` arrays, and collects in ``arrays`` what layers ask for, in their names and layouts.

    Args:
        otherwise: what the save is if a variable is missing or left over, as a clause.
        unused: a pattern for the names that acting does without.
    """

    def __init__(self, saved: Mapping[str, np.ndarray], otherwise: str, unused: str) -> None:
        self.saved = saved
        self.arrays: dict[str, np.ndarray] = {}
        self.left_over = dict.fromkeys(name for name in saved if not re.search(unused, name))  # an ordered set
        self._otherwise = otherwise

    def take(self, name: str, rank: int) -> np.ndarray:
        if self.rank(name) != rank or self.saved[name].size == 0:
            raise self.refusal(f"it lacks {name}, an array of rank {rank}")
        self.left_over.pop(name, None)
        return self.saved[name]

    def take_if_present(self, scope: str, *variables: str) -> bool:
        """Account for all of these variables, or for none if one is missing."""
        names = [scope + variable for variable in variables]
        if not all(name in self.saved for name in names):
            return False
        for name in names:
            self.left_over.pop(name, None)
        return True

    def matches(self, pattern: str) -> list[re.Match[str]]:
        """One for each saved name that is all of the pattern."""
        return [found for found in map(re.compile(pattern).fullmatch, self.saved) if found]

    def rank(self, name: str) -> int | None:
        return self.saved[name].ndim if name in self.saved else None

    def has_scope(self, scope: str) -> bool:
        return any(name.startswith(scope) for name in self.saved)

    def keep(self, scope: str, **arrays: np.ndarray) -> str:
        """Store a layer's arrays, and return the scope to give that layer."""
        self.arrays.update({f"{scope}/{name}": array for name, array in arrays.items()})
        return f"{scope}/"

    def new_dense(self, scope: str, weight: np.ndarray, bias: np.ndarray) -> Dense:
        return Dense(self.keep(scope, w=weight, b=bias))

    def weight_of(self, layer: Dense | Conv | Lstm | LayerNormLstm) -> np.ndarray:
        """The one that meets the layer's input."""
        names = scopes.weight_and_bias(self.arrays, layer.scope)
        return self.arrays[names[0] if names else layer.scope + "wx"]

    def first_weight_shape(self, layers: Layers) -> tuple[int, ...]:
        """That weight meets the observation, and so tells something of its shape. Empty if there is none."""
        for layer in walk(layers):
            if isinstance(layer, (Dense, Conv, Lstm, LayerNormLstm)):
                return self.weight_of(layer).shape
        return ()

    def describe_left_over(self) -> str | None:
        names = [printable(name) for name in self.left_over]
        return f"these variables are left over: {abridged(names, MAX_LISTED)}" if names else None

    def check_none_left_over(self) -> None:
        left_over = self.describe_left_over()
        if left_over:
            raise self.refusal(left_over)

    def refusal(self, reason: str) -> UnknownNetwork:
        return UnknownNetwork(f"{self._otherwise}: {reason}")


class TensorFlowVariables(Variables):
    """Those of Baselines and its forks, which layers use as they were saved."""

    def __init__(self, saved: Mapping[str, np.ndarray], otherwise: str, unused: str) -> None:
        super().__init__(saved, otherwise, unused)
        self.arrays.update(saved)

    def has_layer(self, scope: str) -> bool:
        return scopes.weight_and_bias(self.saved, scope) is not None

    def present(self, layer_scopes: Iterable[str]) -> list[str]:
        """The scopes up to the first that holds no layer."""
        return list(itertools.takewhile(self.has_layer, layer_scopes))

    def take_layer(self, scope: str) -> tuple[np.ndarray, np.ndarray]:
        """Its weight and its bias."""
        names = scopes.weight_and_bias(self.saved, scope)
        if names is None:
            raise self.refusal(f"it has no layer {scope.rstrip('/')}")
        self.take_if_present("", *names)
        return self.saved[names[0]], self.saved[names[1]]

    def dense(self, scope: str) -> Dense:
        self.take_layer(scope)
        return Dense(scope)

    def conv(self, scope: str, stride: int, padding: str) -> Conv:
        self.take_layer(scope)
        return Conv(scope, (stride, stride), padding)

    def hidden_layers(self, hidden: list[str], activation: Layer, norms_in: str | None = None) -> Layers:
        """Dense layers in these scopes, each followed by the activation. Layer norms are looked for in ``norms_in``."""
        norms = list(itertools.islice(scopes.unnamed(f"{norms_in or ''}LayerNorm"), len(hidden)))
        # If only some layers have a norm, nothing tells which, and the norms stay left over.
        have_norms = norms_in is not None and all(norm + "gamma" in self.saved for norm in norms)
        layers: Layers = ()
        for scope, norm in zip(hidden, norms):
            layers += (self.dense(scope),)
            if have_norms and self.take_if_present(norm, "gamma", "beta"):
                layers += (LayerNorm(norm),)
            layers += (activation,)
        return layers

    def lstm(self, scope: str, has_norms: bool) -> Layers:
        """No layer, unless it has all its variables."""
        if not self.take_if_present(scope, "wx", "wh", "b", *(LSTM_NORMS if has_norms else ())):
            return ()
        return (LayerNormLstm(scope) if has_norms else Lstm(scope),)


class TorchVariables(Variables):
    """Those of a state dict, which layers get in TensorFlow's layouts."""

    def linear(self, name: str) -> Dense:
        return Dense(self._translated(name, rank=2))

    def conv(self, name: str, strides: Pair, padding: str) -> Conv:
        return Conv(self._translated(name, rank=4), strides, padding)

    def _translated(self, name: str, rank: int) -> str:
        weight = weight_layouts.from_torch(self.take(f"{name}.weight", rank))
        return self.keep(name, w=weight, b=self.take(f"{name}.bias", 1))

    def layer_norm(self, name: str, epsilon: float) -> LayerNorm:
        gamma, beta = self.take(f"{name}.weight", 1), self.take(f"{name}.bias", 1)
        return LayerNorm(self.keep(name, gamma=gamma, beta=beta), epsilon)

    def lstm(self, name: str, scope: str | None = None) -> Lstm:
        parameters = {}
        for parameter in weight_layouts.LSTM_PARAMETERS:
            parameters[parameter] = self.take(f"{name}.{parameter}_l0", 2 if parameter.startswith("weight") else 1)
        try:
            return Lstm(self.keep(scope or name, **weight_layouts.lstm_from_torch(parameters)))
        except ValueError:
            raise self.refusal(f"the variables of {name} do not fit each other") from None

    def reorder_inputs(self, layer: Dense | Lstm, before: Layers) -> None:
        """Fit a layer that takes a flattened image to the order in which TensorFlow flattens."""
        convolutions = [earlier for earlier in before if isinstance(earlier, Conv)]
        if not convolutions:
            return
        weight, channels = self.weight_of(layer), self.weight_of(convolutions[-1]).shape[-1]
        if len(weight) % channels:
            raise self.refusal(f"{layer.scope.rstrip('/')} has {len(weight)} inputs for {channels} channels")
        name = layer.scope + ("wx" if isinstance(layer, Lstm) else "w")
        self.arrays[name] = weight_layouts.inputs_by_pixel(weight, channels)
