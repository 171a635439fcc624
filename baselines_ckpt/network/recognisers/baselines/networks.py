"""The networks of ``baselines.common.models``, and the layers that all of Baselines' models are made of."""

from __future__ import annotations

import itertools

from ...layers import (
    ACTIVATIONS,
    Clip,
    Conv,
    Dense,
    Divide,
    Layer,
    LayerNorm,
    LayerNormLstm,
    Lstm,
    MaxPool,
    Residual,
    RunningMoments,
)
from .variables import Variables, counted, unnamed_scopes

# The convolutions of the network in DeepMind's Nature paper, of which Baselines' other ones take the first few.
_NATURE_KERNELS = [(8, 8), (4, 4), (3, 3)]
_NATURE_STRIDES = [4, 2, 1]

_RELU = ACTIVATIONS["relu"]
_SCALE_PIXELS = Divide(255.0)
CLIP = Clip(-5.0, 5.0)


class LayerReader:
    """Each method strikes the variables under a scope off those left over, and returns their layers, or none."""

    def __init__(self, variables: Variables, activation: str | None) -> None:
        self.name: str | None = None  # what --network calls it
        self.obstacle: str | None = None
        self.takes_pixels = False
        self.moments_shape: tuple[int, ...] | None = None
        self._variables = variables
        self._activation = activation

    def network(self, scope: str) -> list[Layer]:
        body_name, body = self._feed_forward(scope)
        memory = self._lstm(scope)
        names = [body_name] if body else []
        names += [layer.kind for layer in memory]
        if names and self.name is None:
            self.name = "_".join(names)
        return body + memory

    def _feed_forward(self, scope: str) -> tuple[str, list[Layer]]:
        candidates = [
            ("cnn" if self._variables.has_layer(scope + "c3/") else "cnn_small", self._cnn),
            ("impala_cnn", self._impala_cnn),
            ("conv_only", self._conv_only),
            ("mlp", self._mlp),
        ]
        for name, read in candidates:
            layers = read(scope)
            if layers:
                return name, layers
        return "", []

    def _lstm(self, scope: str) -> list[Layer]:
        layer: Lstm | LayerNormLstm
        if self._variables.take(scope + "lstm/", "wx", "wh", "b"):
            layer = Lstm(scope + "lstm/")
        elif self._variables.take(scope + "lnlstm/", "wx", "wh", "b", "gx", "bx", "gh", "bh", "gc", "bc"):
            layer = LayerNormLstm(scope + "lnlstm/")
        else:
            return []
        self._variables.note_weight(layer.scope + "wx")
        return [layer]

    def _mlp(self, scope: str) -> list[Layer]:
        return self.hidden_layers(scope, self._variables.present(counted(scope + "mlp_fc")), default="tanh")

    def _cnn(self, scope: str) -> list[Layer]:
        convs = self._variables.present([scope + "c1/", scope + "c2/", scope + "c3/"])
        if len(convs) < 2 or not self._variables.has_layer(scope + "fc1/"):
            return []
        return [*self._nature_convs(convs, "VALID"), *self.dense(scope + "fc1/"), _RELU]

    def _conv_only(self, scope: str) -> list[Layer]:
        convs = self._variables.present(unnamed_scopes(scope + "convnet/Conv"))
        return self._nature_convs(convs, "SAME") if convs else []

    def _nature_convs(self, convs: list[str], padding: str) -> list[Layer]:
        kernels = [self._variables.arrays[self._variables.weight_and_bias(conv)[0]].shape[:2] for conv in convs]
        if kernels != _NATURE_KERNELS[: len(convs)]:
            self.obstacle = "its convolutions are not the default ones, so their strides are unknown"

        layers: list[Layer] = [_SCALE_PIXELS]
        strides = _NATURE_STRIDES[: len(convs)]
        for conv, stride in itertools.zip_longest(convs, strides):
            layers += [self._conv(conv, stride or 1, padding), _RELU]
        self._variables.assume(f"the convolutions have strides {', '.join(map(str, strides))} and {padding} padding")
        return layers

    def _impala_cnn(self, scope: str) -> list[Layer]:
        """Each stage has five convolutions: one before its pooling, and two in each of two residual blocks."""
        scopes = self._variables.present(counted(scope + "layer_"))
        conv_scopes = scopes[:-1]
        if not conv_scopes or len(conv_scopes) % 5 != 0:
            return []
        layers: list[Layer] = [_SCALE_PIXELS]
        for start in range(0, len(conv_scopes), 5):
            convs = [self._conv(conv, 1, "SAME") for conv in conv_scopes[start : start + 5]]
            layers += [
                convs[0],
                MaxPool(size=(3, 3), strides=(2, 2), padding="SAME"),
                Residual((_RELU, convs[1], _RELU, convs[2])),
                Residual((_RELU, convs[3], _RELU, convs[4])),
            ]
        return [*layers, _RELU, *self.dense(scopes[-1]), _RELU]

    def stack(self, scope: str, layer_name: str, default: str | None) -> list[Layer]:
        """Hidden layers and then a linear one, all under TensorFlow's default names."""
        scopes = self._variables.present(unnamed_scopes(scope + layer_name))
        if not scopes:
            return []
        return self.hidden_layers(scope, scopes[:-1], default) + self.dense(scopes[-1])

    def hidden_layers(self, scope: str, hidden: list[str], default: str | None) -> list[Layer]:
        """``default`` is the activation if the user names none. None is for code that has relu written into it."""
        activation = _RELU
        if default is not None:
            activation = ACTIVATIONS[self._activation or default]
            if hidden and self._activation is None:
                self._variables.assume(f"the activation is {default} (--activation)")

        norms = list(itertools.islice(unnamed_scopes(scope + "LayerNorm"), len(hidden)))
        # If only some layers have a norm, nothing tells which, and the norms stay left over.
        all_have_norms = all(norm + "gamma" in self._variables.arrays for norm in norms)
        layers: list[Layer] = []
        for dense, norm in zip(hidden, norms):
            layers += self.dense(dense)
            if all_have_norms and self._variables.take(norm, "gamma", "beta"):
                layers.append(LayerNorm(norm))
            layers.append(activation)
        return layers

    def running_moments(self, scope: str) -> list[Layer]:
        if not self._variables.take(scope, "runningsum", "runningsumsq", "count"):
            return []
        self.moments_shape = self._variables.arrays[scope + "runningsum"].shape
        self._variables.assume("observations are standardised by the saved statistics and clipped to [-5, 5]")
        return [RunningMoments(scope), CLIP]

    def dense(self, scope: str) -> list[Layer]:
        if not self._variables.has_layer(scope):
            return []
        self._variables.take_layer(scope)
        return [Dense(scope)]

    def _conv(self, scope: str, stride: int, padding: str) -> Conv:
        self._variables.take_layer(scope)
        self.takes_pixels = True
        return Conv(scope, (stride, stride), padding)
