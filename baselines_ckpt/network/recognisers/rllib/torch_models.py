"""The old API stack's models for torch: FullyConnectedNetwork, VisionNetwork, LSTMWrapper, and DQN's and SAC's."""

from __future__ import annotations

import re

from ...errors import UnusableNetwork
from ...layers import ACTIVATIONS, Conv, Dense, Layers, Lstm
from . import actions
from .config import Config
from .model import Model, Output, Variables

# Critics, which a model has even where nothing trains them, SAC's temperature, and the scale of a noisy layer's noise.
_NOT_FOR_ACTING = re.compile(
    r"^(action_model\.)?_value_branch|^(twin_)?q_net\.|^log_alpha|^target_entropy$|\.sigma_[wb]$"
)
_LAYER_NORM_EPSILON = 1e-5


def read(variables: Variables, config: Config) -> Model:
    if any(name.startswith("action_model.") for name in variables.names()):
        body = _body(variables, config, "action_model.", default_activation="relu")
        model = Model(Output.SAC_DISTRIBUTION, body.shared, body.policy, free_logstd=body.free_logstd)
    else:
        model = _body(variables, config, "", default_activation="tanh")
        advantages = _q_stream(variables, config, "advantage_module", "A")
        if advantages or actions.is_q_learning(config):
            value = _q_stream(variables, config, "value_module", "V")
            model = Model(Output.Q_VALUES, model.shared + model.policy, advantages, value or None)
    variables.check_all_taken(but=_NOT_FOR_ACTING)
    return model


def _body(variables: Variables, config: Config, scope: str, default_activation: str) -> Model:
    if variables.numbered(f"{scope}_convs.", "."):
        features = _convolutions(variables, config, f"{scope}_convs.")
        value_features = _convolutions(variables, config, f"{scope}_value_branch_separate.")
    else:
        features = _hidden_layers(variables, config, f"{scope}_hidden_layers.", default_activation)
        value_features = _hidden_layers(variables, config, f"{scope}_value_branch_separate.", default_activation)

    if f"{scope}lstm.weight_ih_l0" in variables:
        lstm = variables.torch_lstm(f"{scope}lstm")
        _reorder_inputs(lstm, features, variables)
        logits = _last_layer(variables, f"{scope}_logits_branch", required=True)
        return Model(Output.DISTRIBUTION, (*features, lstm), logits, _last_layer(variables, f"{scope}_value_branch"))

    logits = _last_layer(variables, f"{scope}_logits", required=not features)
    value = _last_layer(variables, f"{scope}_value_branch")
    logstd_name = f"{scope}_append_free_log_std.log_std"
    logstd = variables.take(logstd_name, 1) if logstd_name in variables else None
    if value_features:
        return Model(Output.DISTRIBUTION, (), features + logits, value_features + value, logstd)
    return Model(Output.DISTRIBUTION, features, logits, value or None, logstd)


def _hidden_layers(variables: Variables, config: Config, scope: str, default_activation: str) -> Layers:
    layers: Layers = ()
    for layer in variables.numbered(scope, "._model.0.weight"):
        layers += (variables.torch_linear(f"{layer}._model.0"), *config.fcnet_activation(default_activation))
    return layers


def _convolutions(variables: Variables, config: Config, scope: str) -> Layers:
    """Each convolution but the last has padding before it, and so is the second module of its block."""
    blocks = variables.numbered(scope, "._model.")
    if not blocks:
        return ()
    dense = [block for block in blocks if variables.rank(f"{block}._model.0.weight") == 2]
    padded = [block for block in blocks if f"{block}._model.1.weight" in variables]
    unpadded = [block for block in blocks if block not in dense + padded]

    layers: Layers = ()
    convolutions = padded + unpadded[:1]
    for block, conv_filter in zip(convolutions, config.conv_filters(len(convolutions))):
        name, padding = (f"{block}._model.1", "SAME") if block in padded else (f"{block}._model.0", "VALID")
        layers += (variables.torch_conv(name, conv_filter.strides, padding),)
        layers += config.activation("conv_activation", "relu")
    for block in unpadded[1:]:  # a separate critic ends in a convolution of one pixel
        layers += (variables.torch_conv(f"{block}._model.0", (1, 1), "VALID"),)
    for block in dense:
        layers += (variables.torch_linear(f"{block}._model.0"),)
        if block != dense[-1]:  # RLlib gives the last of the post_fcnet_hiddens no activation
            layers += config.activation("post_fcnet_activation", "relu")
    return layers


def _last_layer(variables: Variables, scope: str, required: bool = False) -> Layers:
    if f"{scope}._model.1.weight" in variables:
        return (variables.torch_conv(f"{scope}._model.1", (1, 1), "VALID"),)
    if required or f"{scope}._model.0.weight" in variables:
        return (variables.torch_linear(f"{scope}._model.0"),)
    return ()


def _reorder_inputs(lstm: Lstm, features: Layers, variables: Variables) -> None:
    """torch flattens an image channel by channel, and our layers pixel by pixel."""
    convolutions = [layer for layer in features if isinstance(layer, Conv)]
    if not convolutions:
        return
    channels = variables.weight_of(convolutions[-1]).shape[-1]
    weight = variables.weight_of(lstm)
    if len(weight) % channels:
        raise UnusableNetwork(f"its LSTM has {len(weight)} inputs for an image of {channels} channels")
    by_channel = weight.reshape(channels, -1, weight.shape[1])
    variables.arrays[lstm.scope + "wx"] = by_channel.transpose(1, 0, 2).reshape(weight.shape)


def _q_stream(variables: Variables, config: Config, module: str, letter: str) -> Layers:
    layers: Layers = ()
    for number, layer in enumerate(variables.numbered(f"{module}.dueling_{letter}_", ".")):
        layers += (_q_layer(variables, config, layer), ACTIVATIONS["relu"])
        norm = f"{module}.LayerNorm_{letter}_{number}"  # for exploring with parameter noise
        if f"{norm}.weight" in variables:
            layers += (variables.torch_layer_norm(norm, _LAYER_NORM_EPSILON),)
    last = f"{module}.{letter}"
    if layers or f"{last}.w" in variables:
        layers += (_q_layer(variables, config, last),)
    return layers


def _q_layer(variables: Variables, config: Config, scope: str) -> Dense:
    if f"{scope}.w" not in variables:
        return variables.torch_linear(f"{scope}._model.0")
    config.assume(actions.WITHOUT_NOISE)
    return variables.dense(scope, variables.take(f"{scope}.w", 2), variables.take(f"{scope}.b", 1))
