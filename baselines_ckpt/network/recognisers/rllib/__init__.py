"""RLlib's default models. The names of the variables tell the layers, and the saved config tells the rest.

torch_models, tf_models    the old API stack's fully connected, vision and LSTM models
modules                    the new API stack's RLModules
eager                      names for the lists that eager TensorFlow saves
observations, actions      what comes before a model and what comes after it
config, model              what all of these read, and what they build
"""

from __future__ import annotations

from typing import Iterable, NamedTuple

import numpy as np

from ....checkpoint import Checkpoint
from ....formats.rllib import observation_filter
from ...description import heads
from ...description.schema import Network
from ...errors import UnknownNetwork
from ..hints import Hints
from ..results import Recognition, Summary
from . import actions, eager, modules, observations, tf_models, torch_models
from .config import Config
from .model import Model, Variables

_UNSUPPORTED = {
    "custom_model": "a custom model",
    "custom_action_dist": "a custom action distribution",
    "use_attention": "attention",
    "_use_beta_distribution": "a beta distribution",
}
_EXTRA_LSTM_INPUTS = ("lstm_use_prev_action", "lstm_use_prev_reward", "lstm_use_prev_action_reward")


class Reading(NamedTuple):
    """A model's layers, without what RLlib does before and after them."""

    model: Model
    variables: Variables
    statistics: dict[str, np.ndarray]  # of the observation filter
    config: Config


def recognise(weights: Checkpoint, hints: Hints) -> Recognition:
    model, variables, statistics, config = read_model(weights, hints)
    observation, preprocessing = observations.describe(model, statistics, variables, config)
    with_logits = Network(observation, heads.Categorical(), preprocessing + model.shared, model.policy, model.value)
    network = actions.with_head(with_logits, model, variables, config)
    return Recognition(network, variables.arrays, tuple(config.assumptions), config.algorithm)


def is_of_module(names: Iterable[str]) -> bool:
    return any(".net.mlp." in name for name in names)


def read_model(weights: Checkpoint, hints: Hints) -> Reading:
    config = Config(weights.metadata, hints)
    _check_supported(config)

    statistics = {name: array for name, array in weights.items() if name.startswith(observation_filter.SCOPE + "/")}
    saved = {name: array for name, array in weights.items() if name not in statistics}
    if not Checkpoint(saved).named:
        saved = eager.named([saved[name] for name in sorted(saved)], config)

    read, unused = torch_models.read, torch_models.NOT_FOR_ACTING
    if any(name.endswith("/kernel") for name in saved):
        read, unused = tf_models.read, tf_models.NOT_FOR_ACTING
    elif is_of_module(saved):
        read, unused = modules.read, modules.NOT_FOR_ACTING
    variables = Variables(saved, "it is none of RLlib's default models", unused)
    model = read(variables, config)
    variables.check_none_left_over()
    return Reading(model, variables, statistics, config)


def summarise(weights: Checkpoint) -> Summary:
    config = Config(weights.metadata, Hints())
    if config.is_on("custom_model"):
        return Summary(config.algorithm, "custom")
    if not weights.named or config.is_on("use_attention"):
        return Summary(config.algorithm)
    parts = [part for part in ("cnn", "lstm") if any(_has_part(name, part) for name in weights)]
    return Summary(config.algorithm, "_".join(parts) or "mlp")


def _has_part(name: str, part: str) -> bool:
    return part in name or (part == "cnn" and "conv" in name)


def _check_supported(config: Config) -> None:
    for option, in_words in _UNSUPPORTED.items():
        if config.is_on(option):
            raise UnknownNetwork(f"it is an RLlib policy with {in_words}")
    if config.is_on("use_lstm") and any(config.is_on(option) for option in _EXTRA_LSTM_INPUTS):
        raise UnknownNetwork("it is an RLlib policy whose LSTM also reads the last action or reward")
