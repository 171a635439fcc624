"""The old API stack's models for torch: FullyConnectedNetwork, VisionNetwork, LSTMWrapper, and DQN's and SAC's."""

from __future__ import annotations

from ...description.layers import ACTIVATIONS, Dense, Layers
from . import actions
from .config import Config
from .model import Model, Output, Variables

# Critics, which a model has even where nothing trains them, SAC's temperature, and the scale of a noisy layer's noise.
NOT_FOR_ACTING = r"^(action_model\.)?_value_branch|^(twin_)?q_net\.|^log_alpha|^target_entropy$|\.sigma_[wb]$"
_LAYER_NORM_EPSILON = 1e-5


def read(variables: Variables, config: Config) -> Model:
    if variables.has_scope("action_model."):
        body = _body(variables, config, "action_model.", default_activation="relu")
        return Model(Output.SAC_DISTRIBUTION, body.shared, body.policy, free_logstd=body.free_logstd)
    model = _body(variables, config, "", default_activation="tanh")
    advantages = _q_stream(variables, config, "advantage_module", "A")
    if not advantages and not actions.is_q_learning(config):
        return model
    value = _q_stream(variables, config, "value_module", "V")
    return Model(Output.Q_VALUES, model.shared + model.policy, advantages, value or None)


def _body(variables: Variables, config: Config, scope: str, default_activation: str) -> Model:
    if variables.numbered(f"{scope}_convs.", "."):
        features = _convolutions(variables, config, f"{scope}_convs.")
        value_features = _convolutions(variables, config, f"{scope}_value_branch_separate.")
    else:
        features = _hidden_layers(variables, config, f"{scope}_hidden_layers.", default_activation)
        value_features = _hidden_layers(variables, config, f"{scope}_value_branch_separate.", default_activation)

    if f"{scope}lstm.weight_ih_l0" in variables.saved:
        lstm = variables.lstm(f"{scope}lstm")
        variables.reorder_inputs(lstm, features)
        logits = _last_layer(variables, f"{scope}_logits_branch", required=True)
        return Model(Output.DISTRIBUTION, (*features, lstm), logits, _last_layer(variables, f"{scope}_value_branch"))

    logits = _last_layer(variables, f"{scope}_logits", required=not features)
    value = _last_layer(variables, f"{scope}_value_branch")
    logstd_name = f"{scope}_append_free_log_std.log_std"
    logstd = variables.take(logstd_name, 1) if logstd_name in variables.saved else None
    if value_features:
        return Model(Output.DISTRIBUTION, (), features + logits, value_features + value, logstd)
    return Model(Output.DISTRIBUTION, features, logits, value or None, logstd)


def _hidden_layers(variables: Variables, config: Config, scope: str, default_activation: str) -> Layers:
    layers: Layers = ()
    for layer in variables.numbered(scope, "._model.0.weight"):
        layers += (variables.linear(f"{layer}._model.0"), *config.fcnet_activation(default_activation))
    return layers


def _convolutions(variables: Variables, config: Config, scope: str) -> Layers:
    """Each convolution but the last has padding before it, and so is the second module of its block."""
    blocks = variables.numbered(scope, "._model.")
    if not blocks:
        return ()
    dense = [block for block in blocks if variables.rank(f"{block}._model.0.weight") == 2]
    padded = [block for block in blocks if f"{block}._model.1.weight" in variables.saved]
    unpadded = [block for block in blocks if block not in dense + padded]

    layers: Layers = ()
    convolutions = padded + unpadded[:1]
    for block, conv_filter in zip(convolutions, config.conv_filters(len(convolutions))):
        name, padding = (f"{block}._model.1", "SAME") if block in padded else (f"{block}._model.0", "VALID")
        layers += (variables.conv(name, conv_filter.strides, padding),)
        layers += config.activation("conv_activation", "relu")
    for block in unpadded[1:]:  # a separate critic ends in a convolution of one pixel
        layers += (variables.conv(f"{block}._model.0", (1, 1), "VALID"),)
    for block in dense:
        layers += (variables.linear(f"{block}._model.0"),)
        if block != dense[-1]:  # RLlib gives the last of the post_fcnet_hiddens no activation
            layers += config.activation("post_fcnet_activation", "relu")
    return layers


def _last_layer(variables: Variables, scope: str, required: bool = False) -> Layers:
    if f"{scope}._model.1.weight" in variables.saved:
        return (variables.conv(f"{scope}._model.1", (1, 1), "VALID"),)
    if required or f"{scope}._model.0.weight" in variables.saved:
        return (variables.linear(f"{scope}._model.0"),)
    return ()


def _q_stream(variables: Variables, config: Config, module: str, letter: str) -> Layers:
    layers: Layers = ()
    for number, layer in enumerate(variables.numbered(f"{module}.dueling_{letter}_", ".")):
        layers += (_q_layer(variables, config, layer), ACTIVATIONS["relu"])
        norm = f"{module}.LayerNorm_{letter}_{number}"  # for exploring with parameter noise
        if f"{norm}.weight" in variables.saved:
            layers += (variables.layer_norm(norm, _LAYER_NORM_EPSILON),)
    last = f"{module}.{letter}"
    if layers or f"{last}.w" in variables.saved:
        layers += (_q_layer(variables, config, last),)
    return layers


def _q_layer(variables: Variables, config: Config, scope: str) -> Dense:
    if f"{scope}.w" not in variables.saved:
        return variables.linear(f"{scope}._model.0")
    config.assume(actions.WITHOUT_NOISE)
    return variables.new_dense(scope, variables.take(f"{scope}.w", 2), variables.take(f"{scope}.b", 1))
