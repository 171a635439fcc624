"""The old API stack's models for TensorFlow. Keras names their layers, and numbers a name that is already in use.

The acting model is built first, so SAC's critics and a target network have names such as ``fc_1_1``.
"""

from __future__ import annotations

import re

from ... import weight_layouts
from ...description.layers import ACTIVATIONS, Conv, Dense, Layers, Lstm, Pair
from . import actions
from .config import Config
from .model import Model, Output, Variables

NOT_FOR_ACTING = (
    r"(^|/)((fc_\d+|fc_out|conv\d+|conv_out|post_fcnet_\d+|hidden_\d+|lstm|logits|values|dense)_\d+)/"  # copies
    r"|(^|/)(fc_value_|conv_value_|value_out)"  # a critic that nothing trains
    r"|/(Adam|RMSProp)(_\d+)?$|(^|/)(beta[12]_power|log_alpha|log_std_\d+|kl_coeff|lr|timestep|global_step)"
    r"|_sigma_[wb]$|(^|/)target_"
)


def read(variables: Variables, config: Config) -> Model:
    keras = _Keras(variables, config)
    if any(name.endswith("log_alpha") for name in variables.saved):
        body = keras.body(default_activation="relu")
        return Model(Output.SAC_DISTRIBUTION, body.shared, body.policy, free_logstd=body.free_logstd)
    if keras.has("hidden_0") or keras.noisy_layers("action_value") or actions.is_q_learning(config):
        return keras.q_model()
    return keras.body()


class _Keras:
    """The layers under the scope of one policy."""

    def __init__(self, variables: Variables, config: Config) -> None:
        self.variables = variables
        self.config = config
        scopes = [found[1] for found in variables.matches(r"(|.*?/)(fc_1|fc_out|conv1|conv_out|logits)/kernel")]
        if not scopes:
            raise variables.refusal("it lacks fc_1 or conv1")
        self.scope = min(scopes, key=len)

    def has(self, layer: str) -> bool:
        return f"{self.scope}{layer}/kernel" in self.variables.saved

    def numbered(self, stem: str) -> list[str]:
        return [name[len(self.scope) :] for name in self.variables.numbered(self.scope + stem, "/kernel")]

    def dense(self, layer: str) -> Dense:
        return Dense(self.kept(layer, rank=2))

    def conv(self, layer: str, strides: Pair = (1, 1), padding: str = "VALID") -> Conv:
        return Conv(self.kept(layer, rank=4), strides, padding)

    def kept(self, layer: str, rank: int) -> str:
        name, take = self.scope + layer, self.variables.take
        return self.variables.keep(layer, w=take(f"{name}/kernel", rank), b=take(f"{name}/bias", 1))

    def body(self, default_activation: str = "tanh", no_final_linear: bool = False) -> Model:
        no_final_linear = no_final_linear or self.config.is_on("no_final_linear")
        if self.has("conv1") or self.has("conv_out"):
            model = self.vision(no_final_linear and not self.has("logits"))
        else:
            model = self.fully_connected(default_activation, no_final_linear)
        return self.with_lstm(model) if self.has("logits") else model

    def fully_connected(self, default_activation: str, no_final_linear: bool) -> Model:
        features = self.hidden_layers("fc_", default_activation)
        logits: Layers = (self.dense("fc_out"),) if self.has("fc_out") else ()
        if logits and no_final_linear:
            logits += self.config.fcnet_activation(default_activation)
        logstd_name = f"{self.scope}log_std"
        logstd = self.variables.take(logstd_name, 1) if logstd_name in self.variables.saved else None

        value_features = self.hidden_layers("fc_value_", default_activation)
        value = (self.dense("value_out"),) if self.has("value_out") else ()
        if value_features:
            return Model(Output.DISTRIBUTION, (), features + logits, value_features + value, logstd)
        return Model(Output.DISTRIBUTION, features, logits, value or None, logstd)

    def hidden_layers(self, stem: str, default_activation: str) -> Layers:
        layers: Layers = ()
        for layer in self.numbered(stem):
            layers += (self.dense(layer), *self.config.fcnet_activation(default_activation))
        return layers

    def vision(self, no_final_linear: bool) -> Model:
        # Each step is a layer and its activation. A critic that shares the layers branches off before the last one.
        steps = self.convolutions(self.numbered("conv") + (["conv_out"] if no_final_linear else []))
        further: list[Dense | Conv] = [self.dense(layer) for layer in self.numbered("post_fcnet_")]
        has_final_linear = self.has("conv_out") and not no_final_linear
        if has_final_linear:
            further.insert(0, self.conv("conv_out"))
        for layer in further:
            steps.append((layer, *self.config.activation("post_fcnet_activation", "relu")))
        if has_final_linear:
            steps[-1] = steps[-1][:1]

        if self.has("conv_value_out"):
            value = sum(self.convolutions(self.numbered("conv_value_")), ())
            return Model(Output.DISTRIBUTION, (), sum(steps, ()), (*value, self.conv("conv_value_out")))
        fork = len(steps) - 1 if further else len(steps)
        return Model(Output.DISTRIBUTION, sum(steps[:fork], ()), sum(steps[fork:], ()), (self.dense("value_out"),))

    def convolutions(self, names: list[str]) -> list[Layers]:
        steps: list[Layers] = []
        for name, conv_filter in zip(names, self.config.conv_filters(len(names))):
            conv = self.conv(name, conv_filter.strides, "VALID" if name == names[-1] else "SAME")
            steps.append((conv, *self.config.activation("conv_activation", "relu")))
        return steps

    def with_lstm(self, wrapped: Model) -> Model:
        # Whether the variables lie in a cell's scope, and how that is numbered, depends on TensorFlow's release.
        cells = self.variables.matches(rf"({re.escape(self.scope)}lstm/(lstm_cell(_\d+)?/)?)recurrent_kernel")
        cell = cells[0][1] if cells else f"{self.scope}lstm/"
        take = self.variables.take
        kernels = take(f"{cell}kernel", 2), take(f"{cell}recurrent_kernel", 2)
        try:
            arrays = weight_layouts.lstm_from_keras(*kernels, take(f"{cell}bias", 1))
        except ValueError as error:
            raise self.variables.refusal(str(error)) from None
        shared = (*wrapped.shared, *wrapped.policy, Lstm(self.variables.keep("lstm", **arrays)))
        return Model(Output.DISTRIBUTION, shared, (self.dense("logits"),), (self.dense("values"),))

    def q_model(self) -> Model:
        """Only the hidden layers of the advantages have names. The others are ``dense``, ``dense_1`` and so on."""
        hidden = self.numbered("hidden_")
        advantages, value = self.noisy_layers("action_value"), self.noisy_layers("state_value")
        has_hidden = bool(hidden) or len(advantages) > 1
        if not advantages:
            unnamed = (["dense"] if self.has("dense") else []) + self.numbered("dense_")
            if self.has("fc_out_1") or self.has("conv_out_1"):  # the second half is the target network's
                unnamed = unnamed[: len(unnamed) // 2]
            last_of_advantages = unnamed[:1] if hidden else []
            advantages = [self.dense(layer) for layer in hidden + last_of_advantages]
            value = [self.dense(layer) for layer in unnamed[len(last_of_advantages) :]]
        body = self.body(no_final_linear=has_hidden)
        return Model(Output.Q_VALUES, body.shared + body.policy, _with_relu(advantages), _with_relu(value) or None)

    def noisy_layers(self, stream: str) -> list[Dense]:
        by_position = {}
        for found in self.variables.matches(rf"(.*\bq_func/{stream}/(?:dueling_)?(?:hidden_(\d{{1,9}})|output))_fc_w"):
            self.config.assume(actions.WITHOUT_NOISE)
            weight, bias = self.variables.take(found[0], 2), self.variables.take(f"{found[1]}_fc_b", 1)
            by_position[float(found[2] or "inf")] = self.variables.new_dense(found[1], weight, bias)
        return [by_position[position] for position in sorted(by_position)]


def _with_relu(stream: list[Dense]) -> Layers:
    layers: Layers = ()
    for layer in stream:
        layers += (ACTIVATIONS["relu"], layer)
    return layers[1:]
