"""With ``framework="tf2"`` RLlib saves a list of arrays. The config tells which layers there are, and so their names.

A model's arrays get the names that they have in graph mode, and an RLModule's the names and layouts of torch's.
"""

from __future__ import annotations

from typing import Iterator, Sequence

import numpy as np

from ... import weight_layouts
from ...errors import UnknownNetwork
from . import actions
from .config import Config

_DEFAULT_HIDDENS = [256, 256]
_WITHOUT_VARIABLES = ""  # a layer that only reshapes or joins


def named(arrays: Sequence[np.ndarray], config: Config) -> dict[str, np.ndarray]:
    if not config.is_on("has_config") or len(arrays) == 1:
        raise UnknownNetwork("it is an RLlib policy whose weights have no names, and no config names them")
    if config.is_on("noisy"):
        raise UnknownNetwork("it is an RLlib policy with noisy layers in eager TensorFlow")
    is_image = any(array.ndim == 4 for array in arrays)
    if config.is_on("_enable_rl_module_api"):
        names = list(_module_names(config, is_image))
        arrays = [weight_layouts.to_torch(array) for array in arrays]
    else:
        names = list(_model_names(config, is_image))

    is_sac = config.algorithm == "SAC"
    if len(arrays) < len(names) or (len(arrays) > len(names) and not is_sac):
        raise UnknownNetwork(f"it has {len(arrays)} arrays where RLlib's default model would have {len(names)}")
    by_name = dict(zip(names, arrays))
    if is_sac:  # its critics follow, which acting does without
        by_name["log_alpha"] = arrays[-1]
    for name in names:
        if name.endswith("bias_ih_l0"):  # torch's LSTM has two biases where Keras' has one
            by_name[name.replace("bias_ih", "bias_hh")] = np.zeros_like(by_name[name])
    return by_name


def _model_names(config: Config, is_image: bool) -> Iterator[str]:
    is_recurrent = config.is_on("use_lstm")
    q_hiddens = len(config.items("hiddens", [256])) if actions.is_q_learning(config) else 0
    no_final_linear = (config.is_on("no_final_linear") or q_hiddens > 0) and not is_recurrent
    if is_image:
        layers = _vision_layers(config, is_recurrent, no_final_linear)
    else:
        layers = _fully_connected_layers(config, is_recurrent, no_final_linear)
        if config.is_on("free_log_std"):
            yield "log_std"
    yield from _variables(layers)

    if is_recurrent:
        yield from ["lstm/kernel", "lstm/recurrent_kernel", "lstm/bias", *_variables(["logits", "values"])]
    if q_hiddens:
        yield from _variables([*_numbered("hidden_", q_hiddens, first=0), "dense"])
    if actions.is_q_learning(config) and config.is_on("dueling", True):
        yield from _variables(_numbered("dense_", q_hiddens + 1))


def _fully_connected_layers(config: Config, is_recurrent: bool, no_final_linear: bool) -> list[str]:
    depth = len(config.items("fcnet_hiddens", _DEFAULT_HIDDENS)) + len(config.items("post_fcnet_hiddens"))
    policy = _numbered("fc_", depth - no_final_linear) + ([] if is_recurrent else ["fc_out"])
    if _shares_layers(config):
        return [*policy, "value_out"]
    if config.is_on("free_log_std"):
        policy.append(_WITHOUT_VARIABLES)
    return _in_keras_order(policy, [*_numbered("fc_value_", depth), "value_out"])


def _vision_layers(config: Config, is_recurrent: bool, no_final_linear: bool) -> list[str]:
    depth, further = config.conv_count(), len(config.items("post_fcnet_hiddens"))
    if is_recurrent:
        policy = [*_numbered("conv", depth), _WITHOUT_VARIABLES, *_numbered("post_fcnet_", further)]
    else:
        policy = [*_numbered("conv", depth - no_final_linear), "conv_out", *_numbered("post_fcnet_", further)]
    if _shares_layers(config):
        return [*policy, "value_out"]
    return _in_keras_order(policy, [*_numbered("conv_value_", depth), "conv_value_out", _WITHOUT_VARIABLES])


def _shares_layers(config: Config) -> bool:
    return config.is_on("vf_share_layers", config.algorithm != "PPO")


def _in_keras_order(policy: list[str], value: list[str]) -> list[str]:
    """Keras lists first the layers that are farthest from the outputs."""
    layers = []
    for distance in range(max(len(policy), len(value)), 0, -1):
        layers += [branch[-distance] for branch in (policy, value) if distance <= len(branch)]
    return layers


def _numbered(stem: str, count: int, first: int = 1) -> list[str]:
    return [f"{stem}{number}" for number in range(first, first + count)]


def _variables(layers: list[str]) -> Iterator[str]:
    for layer in layers:
        if layer != _WITHOUT_VARIABLES:
            yield from [f"{layer}/kernel", f"{layer}/bias"]


def _module_names(config: Config, is_image: bool) -> Iterator[str]:
    is_recurrent = config.is_on("use_lstm")
    for encoder in ["encoder"] if _shares_layers(config) else ["actor_encoder", "critic_encoder"]:
        scope = f"encoder.{encoder}.tokenizer" if is_recurrent else f"encoder.{encoder}"
        if is_image:
            yield from _torch_variables(f"{scope}.net.0.cnn.", config.conv_count())
        else:
            depth = len(config.items("fcnet_hiddens", _DEFAULT_HIDDENS)) + config.is_on("encoder_latent_dim")
            yield from _torch_variables(f"{scope}.net.mlp.", depth)
        if is_recurrent:
            yield from [f"encoder.{encoder}.lstm.{name}_l0" for name in ("weight_ih", "weight_hh", "bias_ih")]

    head_depth = len(config.items("post_fcnet_hiddens")) + 1
    yield from _torch_variables("pi.net.mlp.", head_depth)
    if config.is_on("free_log_std"):
        yield "pi.log_std"
    yield from _torch_variables("vf.net.mlp.", head_depth)


def _torch_variables(stem: str, count: int) -> Iterator[str]:
    for layer in _numbered(stem, count, first=0):
        yield from [f"{layer}.weight", f"{layer}.bias"]
