"""The new API stack's default RLModules: an encoder, and a head for the policy, the advantages or the value."""

from __future__ import annotations

from ...description.layers import Layers, Lstm
from .config import Config
from .model import Model, Output, Variables

# Target networks, SAC's critics, and the critic of a recurrent policy.
NOT_FOR_ACTING = r"^_?(target|old)_|^qf|^vf\.|^encoder\.critic_encoder\.|\.log_std_clip_param_const$"
_LAYER_NORM_EPSILON = 1e-3


def read(variables: Variables, config: Config) -> Model:
    if not variables.has_scope("af."):
        return _actor_and_critic(variables, config)
    encoder = _encoder(variables, config, "encoder")
    value = _head(variables, config, "vf") if variables.has_scope("vf.") else None
    return Model(Output.Q_VALUES, encoder, _head(variables, config, "af"), value, is_module=True)


def _actor_and_critic(variables: Variables, config: Config) -> Model:
    output, value = Output.DISTRIBUTION, None
    shared: Layers = ()
    policy = _head(variables, config, "pi")
    if variables.has_scope("pi_encoder."):
        output, shared = Output.SAC_DISTRIBUTION, _encoder(variables, config, "pi_encoder")
    elif variables.has_scope("encoder.actor_encoder."):
        policy = _encoder(variables, config, "encoder.actor_encoder") + policy
        # The critic's own LSTM would need a second state, which acting does without.
        is_recurrent = any(isinstance(layer, Lstm) for layer in policy)
        if variables.has_scope("encoder.critic_encoder.") and variables.has_scope("vf.") and not is_recurrent:
            value = _encoder(variables, config, "encoder.critic_encoder") + _head(variables, config, "vf")
    else:  # BC's module has no critic, and so no encoder within its encoder
        scope = "encoder.encoder" if variables.has_scope("encoder.encoder.") else "encoder"
        shared = _encoder(variables, config, scope)
        if variables.has_scope("vf."):
            value = _head(variables, config, "vf")

    logstd = variables.take("pi.log_std", 1) if "pi.log_std" in variables.saved else None
    limit_name = "pi.log_std_clip_param_const"
    limit = float(variables.take(limit_name, 1)[0]) if limit_name in variables.saved else None
    return Model(output, shared, policy, value, logstd, limit, is_module=True)


def _encoder(variables: Variables, config: Config, scope: str) -> Layers:
    if variables.has_scope(f"{scope}.lstm."):
        tokenizer = f"{scope}.tokenizer"
        features = _encoder(variables, config, tokenizer) if variables.has_scope(f"{tokenizer}.") else ()
        return (*features, variables.lstm(f"{scope}.lstm"))

    convolutions = variables.numbered(f"{scope}.net.0.cnn.", ".weight")
    if not convolutions:
        return _mlp(variables, scope, config.activation("fcnet_activation", "tanh"), activate_last=True)
    convolutions = [name for name in convolutions if variables.rank(f"{name}.weight") == 4]
    layers: Layers = ()
    for name, conv_filter in zip(convolutions, config.conv_filters(len(convolutions))):
        layers += (variables.conv(name, conv_filter.strides, conv_filter.padding),)
        layers += config.activation("conv_activation", "relu")
    return layers


def _head(variables: Variables, config: Config, scope: str) -> Layers:
    option = "post_fcnet_activation" if config.has("post_fcnet_activation") else "head_fcnet_activation"
    return _mlp(variables, scope, config.activation(option, "relu"), activate_last=False)


def _mlp(variables: Variables, scope: str, activation: Layers, activate_last: bool) -> Layers:
    first, *others = variables.numbered(f"{scope}.net.mlp.", ".weight") or [f"{scope}.net.mlp.0"]
    layers: Layers = (variables.linear(first),)
    for name in others:
        if variables.rank(f"{name}.weight") == 1:
            layers += (variables.layer_norm(name, _LAYER_NORM_EPSILON),)
        else:
            layers += (*activation, variables.linear(name))
    return layers + activation if activate_last else layers
