"""RLlib's default models. The names of the variables tell the layers, and the saved config tells the rest.

torch_models, tf_models    the old API stack's fully connected, vision and LSTM models
modules                    the new API stack's RLModules
eager                      names for the lists that eager TensorFlow saves
observations, actions      what comes before a model and what comes after it
config, model              what all of these read, and what they build
"""

from __future__ import annotations

import re
from typing import Callable, Mapping

import numpy as np

from ....checkpoint import Checkpoint
from ....formats.rllib import observation_filter, settings
from ...errors import UnusableNetwork
from ...hints import Hints
from ...schema import Network
from ..results import Recognition, Summary
from . import actions, eager, modules, observations, tf_models, torch_models
from .config import Config
from .model import USE_RLLIB, Model, Variables

# These tell a save that has lost its config, such as the state dict of a model.
_TELLING_NAME = re.compile(
    r"(action_model\.)?(_hidden_layers|_convs)\.0\._model\.[01]\.weight"
    r"|(pi|af)\.net\.mlp\.0\.weight"
    r"|.+/(conv_)?value_out/kernel"
)
_UNSUPPORTED = {
    "custom_model": "a custom model",
    "custom_action_dist": "a custom action distribution",
    "use_attention": "attention",
    "_use_beta_distribution": "a beta distribution",
}
_EXTRA_LSTM_INPUTS = ("lstm_use_prev_action", "lstm_use_prev_reward", "lstm_use_prev_action_reward")


def recognise(weights: Checkpoint, hints: Hints) -> Recognition | None:
    if not _is_rllib(weights):
        return None
    config = Config(weights.metadata, hints)
    _check_supported(config)

    saved, statistics = {}, {}
    for name, array in weights.items():
        if name.startswith(observation_filter.SCOPE + "/"):
            statistics[name] = array
        else:
            saved[name] = array
    if not Checkpoint(saved).named:
        saved = eager.named([saved[name] for name in sorted(saved)], config)

    variables = Variables(saved)
    model = _reader(saved)(variables, config)
    observation, preprocessing = observations.describe(model, statistics, variables, config)
    acting = actions.describe(model, variables, config)
    network = Network(
        observation,
        acting.head,
        shared=preprocessing + model.shared,
        policy=acting.policy,
        value=acting.value,
        action_bounds=acting.bounds,
        rescale_actions=acting.rescale,
        clip_actions=acting.clip,
    )
    return Recognition(network, variables.arrays, tuple(config.assumptions), config.algorithm)


def summarise(weights: Checkpoint) -> Summary:
    if not _is_rllib(weights):
        return Summary()
    config = Config(weights.metadata, Hints())
    if config.is_on("custom_model"):
        return Summary(config.algorithm, "custom")
    if not weights.named or config.is_on("use_attention"):
        return Summary(config.algorithm)
    parts = [part for part in ("cnn", "lstm") if any(_has_part(name, part) for name in weights)]
    return Summary(config.algorithm, "_".join(parts) or "mlp")


def _has_part(name: str, part: str) -> bool:
    return part in name or (part == "cnn" and "conv" in name)


def _is_rllib(weights: Checkpoint) -> bool:
    return settings.KEY in weights.metadata or any(_TELLING_NAME.fullmatch(name) for name in weights)


def _check_supported(config: Config) -> None:
    for option, in_words in _UNSUPPORTED.items():
        if config.is_on(option):
            raise UnusableNetwork(f"it is an RLlib policy with {in_words}; {USE_RLLIB}")
    if config.is_on("use_lstm") and any(config.is_on(option) for option in _EXTRA_LSTM_INPUTS):
        raise UnusableNetwork(f"it is an RLlib policy whose LSTM also reads the last action or reward; {USE_RLLIB}")


def _reader(saved: Mapping[str, np.ndarray]) -> Callable[[Variables, Config], Model]:
    if any(name.endswith("/kernel") for name in saved):
        return tf_models.read
    if any(".net.mlp." in name for name in saved):
        return modules.read
    return torch_models.read
