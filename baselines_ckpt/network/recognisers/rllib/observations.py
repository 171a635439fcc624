"""What RLlib does to an observation before a model sees it: a preprocessor or connectors, and then the filter."""

from __future__ import annotations

import keyword
import re
from typing import Mapping

import numpy as np

from .... import spaces
from ....formats.rllib import observation_filter
from ...description import space_layers
from ...description.layers import Clip, Layers, Standardise
from ...description.schema import Observation
from ...errors import UnknownNetwork, UnusableNetwork
from .config import Config
from .model import Model, Variables

_FILTER_EPSILON = 1e-6
ATARI_RAM_SHAPE = (128,)
_FLATTENING = "FlattenObservations"
# An input's name must differ from the other inputs' and outputs', and be fit for the code that torch generates.
_INPUT_NAME = re.compile(r"(?!(state|mask|action|value|logits|q|mean|logstd|next_state|self|torch)$)[a-z][a-z0-9_]*")


def describe(
    model: Model, statistics: Mapping[str, np.ndarray], variables: Variables, config: Config
) -> tuple[Observation, Layers]:
    """What the exported policy takes, and the layers that make the model's input of it."""
    model_input = _model_input(model, variables, config)
    observation, layers = _preprocessing(model_input, variables, config)
    if statistics:
        if not model_input.dtype.startswith("float"):
            raise UnknownNetwork(f"RLlib rounds the output of its filter to {model_input.dtype}")
        return observation, layers + _filter(model_input.shape, statistics, variables, config)

    if "MeanStd" in (config.text("observation_filter") or ""):
        raise UnusableNetwork(
            "it was trained with an observation filter, whose statistics it lacks; export it from the whole checkpoint"
        )
    # Ray 2.6 keeps a module within a policy of the old API stack, whose config tells.
    if model.is_module and not config.has("connectors") and not config.has("observation_filter"):
        config.assume("no connector, such as a filter, changes the observations; a whole checkpoint would tell")
    return observation, layers


def _model_input(model: Model, variables: Variables, config: Config) -> Observation:
    space = config.space("observation_space")
    if isinstance(space, spaces.Box):
        return Observation(space.shape, space.dtype)

    weight = variables.first_weight_shape(model.shared + model.policy)
    if len(weight) == 4:
        in_env = config.hints.observation_space
        dtype = in_env.dtype if isinstance(in_env, spaces.Box) else "float32"
        return Observation((*config.image_size(), weight[2]), dtype)
    return Observation(weight[:1], "float32")


def _preprocessing(model_input: Observation, variables: Variables, config: Config) -> tuple[Observation, Layers]:
    changes = [str(name) for name in config.items("connectors") if name != _FLATTENING]
    if config.is_on("custom_preprocessor"):
        changes.append("its custom preprocessor")
    if changes:
        config.assume(f"you pass observations as they come out of {', '.join(changes)}")
        return model_input, ()

    if config.has("env_observation_space"):
        space = config.space("env_observation_space")
    elif not config.has("observation_space") and config.hints.observation_space is not None:
        space = config.hints.observation_space
        if isinstance(space, spaces.Box):  # the save does not tell whether RLlib changed it
            return model_input, ()
    else:
        return model_input, ()

    one_hot = space_layers.of_space(space)
    if one_hot is not None and model_input.shape == (one_hot.width,):
        if isinstance(space, spaces.Discrete) and space.start and not config.has("connectors"):
            config.assume("you subtract the start of the observation space from each observation, as RLlib did")
        return Observation(one_hot.input_shape, "int64"), (one_hot,)
    if isinstance(space, spaces.Box) and space.shape == ATARI_RAM_SHAPE and not config.has("connectors"):
        half = np.full(ATARI_RAM_SHAPE, 128.0)  # the old API stack takes any vector of this size for bytes
        return model_input, (Standardise(variables.keep("atari_ram", mean=half, std=half)),)
    if isinstance(space, spaces.Box) and space.shape == model_input.shape:
        return model_input, ()
    if isinstance(space, spaces.Dict) and _are_inputs(space, model_input):
        return Observation.of_vectors({name: spaces.flat_size(part) for name, part in space.parts.items()}), ()
    config.assume(f"you flatten or resize observations to {list(model_input.shape)} as RLlib does")
    return model_input, ()


def _are_inputs(space: spaces.Dict, model_input: Observation) -> bool:
    """Whether each part can be an input of its own. RLlib has joined them in their order, and in that of the keys."""
    for name, part in space.parts.items():
        if not _INPUT_NAME.fullmatch(name) or keyword.iskeyword(name):
            return False
        if not isinstance(part, spaces.Box) or len(part.shape) != 1 or part.shape == ATARI_RAM_SHAPE:
            return False
    return list(space.parts) == sorted(space.parts) and model_input.shape == spaces.shape(space)


def _filter(
    shape: tuple[int, ...], statistics: Mapping[str, np.ndarray], variables: Variables, config: Config
) -> Layers:
    scope = _filter_scope(shape, statistics, config)
    names = [f"{scope}/{field}" for field in ("count", "mean", "squared_deviations")]
    if [np.shape(statistics.get(name, [])) for name in names] != [(), shape, shape]:
        raise UnknownNetwork(f"its filter is not one for the model's input, of the shape {list(shape)}")
    count, mean, squared_deviations = [statistics[name] for name in names]
    if count < 2:
        raise UnusableNetwork("its observation filter has no statistics yet; export a checkpoint of later training")

    if not config.has("filter"):
        config.assume("the observation filter does not clip")
    options = config.section("filter")
    if not options.is_on("demean", True):
        mean = np.zeros(shape)
    std = np.sqrt(squared_deviations / (count - 1)) + _FILTER_EPSILON
    if not options.is_on("destd", True):
        std = np.ones(shape)
    layers: Layers = (Standardise(variables.keep(observation_filter.SCOPE, mean=mean, std=std)),)
    limit = config.filter_limit()
    if limit is not None:
        layers += (Clip(-limit, limit),)
    return layers


def _filter_scope(shape: tuple[int, ...], statistics: Mapping[str, np.ndarray], config: Config) -> str:
    """The policy's one filter, or else one agent's. Only the user's code knows which agents a policy acts for."""
    agents = []
    for name in sorted(statistics):
        found = re.fullmatch(rf"{observation_filter.SCOPE}/([^/]+)/mean", name)
        if found and statistics[name].shape == shape:
            agents.append(found[1])
    if not agents:
        return observation_filter.SCOPE

    agent = config.text("agent")
    if agent is None:
        namesakes = [agent for agent in agents if _digits(agent) and _digits(agent) == _digits(config.policy_id)]
        agent = (namesakes or agents)[0]
        if len(agents) > 1:
            config.assume(
                f"the policy acts for the agent {agent}, of {', '.join(agents)}, which each have a filter "
                '(to choose, read the save and set its metadata["rllib"]["agent"])'
            )
    elif agent not in agents:
        raise UnusableNetwork(f"it has no filter of the agent {agent!r}; choose from {', '.join(agents)}")
    return f"{observation_filter.SCOPE}/{agent}"


def _digits(name: str) -> list[str]:
    return re.findall(r"\d+", name)
