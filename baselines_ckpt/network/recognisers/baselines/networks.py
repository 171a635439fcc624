"""The networks of ``baselines.common.models``, and the layers that all of Baselines' models are made of."""

from __future__ import annotations

import itertools

from ...description import scopes
from ...description.layers import ACTIVATIONS, Clip, Divide, Layers, MaxPool, Residual, RunningMoments
from ..variables import NATURE_KERNELS, NATURE_STRIDES, TensorFlowVariables

_RELU = ACTIVATIONS["relu"]
_SCALE_PIXELS = Divide(255.0)
CLIP = Clip(-5.0, 5.0)


class LayerReader:
    """Each method takes the variables under a scope, and returns their layers, or none."""

    def __init__(self, variables: TensorFlowVariables, activation: str | None, assumptions: list[str]) -> None:
        self.name: str | None = None  # what --network calls it
        self.obstacle: str | None = None
        self._variables = variables
        self._activation = activation
        self._assumptions = assumptions

    def network(self, scope: str) -> Layers:
        body_name, body = self._feed_forward(scope)
        lstm = self._variables.lstm
        memory = lstm(scope + "lstm/", has_norms=False) or lstm(scope + "lnlstm/", has_norms=True)
        names = [body_name] if body else []
        names += [layer.kind for layer in memory]
        if names and self.name is None:
            self.name = "_".join(names)
        return body + memory

    def _feed_forward(self, scope: str) -> tuple[str, Layers]:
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
        return "", ()

    def _mlp(self, scope: str) -> Layers:
        return self.hidden_layers(scope, self._variables.present(scopes.counted(scope + "mlp_fc")), default="tanh")

    def _cnn(self, scope: str) -> Layers:
        convs = self._variables.present([scope + "c1/", scope + "c2/", scope + "c3/"])
        if len(convs) < 2 or not self._variables.has_layer(scope + "fc1/"):
            return ()
        return (*self._nature_convs(convs, "VALID"), *self.dense(scope + "fc1/"), _RELU)

    def _conv_only(self, scope: str) -> Layers:
        convs = self._variables.present(scopes.unnamed(scope + "convnet/Conv"))
        return self._nature_convs(convs, "SAME") if convs else ()

    def _nature_convs(self, convs: list[str], padding: str) -> Layers:
        """The smaller networks take the first few of the Nature paper's convolutions."""
        layers: Layers = (_SCALE_PIXELS,)
        strides, kernels = NATURE_STRIDES[: len(convs)], []
        for scope, stride in itertools.zip_longest(convs, strides):
            conv = self._variables.conv(scope, stride or 1, padding)
            kernels.append(self._variables.weight_of(conv).shape[:2])
            layers += (conv, _RELU)
        if kernels != NATURE_KERNELS[: len(convs)]:
            self.obstacle = "its convolutions are not the default ones, so their strides are unknown"
        self._assumptions.append(f"the convolutions have strides {', '.join(map(str, strides))} and {padding} padding")
        return layers

    def _impala_cnn(self, scope: str) -> Layers:
        """Each stage has five convolutions: one before its pooling, and two in each of two residual blocks."""
        present = self._variables.present(scopes.counted(scope + "layer_"))
        conv_scopes = present[:-1]
        if not conv_scopes or len(conv_scopes) % 5 != 0:
            return ()
        layers: Layers = (_SCALE_PIXELS,)
        for start in range(0, len(conv_scopes), 5):
            convs = [self._variables.conv(conv, 1, "SAME") for conv in conv_scopes[start : start + 5]]
            layers += (
                convs[0],
                MaxPool(size=(3, 3), strides=(2, 2), padding="SAME"),
                Residual((_RELU, convs[1], _RELU, convs[2])),
                Residual((_RELU, convs[3], _RELU, convs[4])),
            )
        return (*layers, _RELU, *self.dense(present[-1]), _RELU)

    def stack(self, scope: str, layer_name: str, default: str | None) -> Layers:
        """Hidden layers and then a linear one, all under TensorFlow's default names."""
        present = self._variables.present(scopes.unnamed(scope + layer_name))
        return self.hidden_layers(scope, present[:-1], default) + self.dense(present[-1]) if present else ()

    def hidden_layers(self, scope: str, hidden: list[str], default: str | None) -> Layers:
        """``default`` is the activation if the user names none. None is for code that has relu written into it."""
        activation = _RELU
        if default is not None:
            activation = ACTIVATIONS[self._activation or default]
            if hidden and self._activation is None:
                self._assumptions.append(f"the activation is {default} (--activation)")
        return self._variables.hidden_layers(hidden, activation, norms_in=scope)

    def running_moments(self, scope: str) -> Layers:
        if not self._variables.take_if_present(scope, "runningsum", "runningsumsq", "count"):
            return ()
        self._assumptions.append("observations are standardised by the saved statistics and clipped to [-5, 5]")
        return (RunningMoments(scope), CLIP)

    def dense(self, scope: str) -> Layers:
        return (self._variables.dense(scope),) if self._variables.has_layer(scope) else ()
