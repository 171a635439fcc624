"""How RLlib turns a model's output into the action that the env gets, when it does not explore."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .... import spaces
from ...description import heads, space_layers
from ...description.layers import Dense, Expectation, Layers
from ...description.schema import ActionBounds, Network
from ...errors import UnknownNetwork, UnusableNetwork
from ...policy.assembly import LARGEST_FLOAT32
from ...weight_layouts import side_by_side
from .config import Config
from .model import Model, Output, Variables

WITHOUT_NOISE = "its noisy layers should act on their mean weights, though RLlib always adds noise to them"
_Q_LEARNING = ("DQN", "SimpleQ", "R2D2")
_SAC_LOGSTD_RANGE = (-5.0, 2.0)


def is_q_learning(config: Config) -> bool:
    return config.algorithm in _Q_LEARNING or config.has("dueling")


def with_head(network: Network, model: Model, variables: Variables, config: Config) -> Network:
    """The network of a model, which so far takes its outputs for logits, with the head that RLlib gives it."""
    space = config.space("action_space") if config.has("action_space") else config.hints.action_space
    if isinstance(space, spaces.Discrete) and space.start:
        config.assume("you add the start of the action space to each action")
    if model.output is Output.Q_VALUES:
        return _q_values(network, model, variables, config)
    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
        return replace(network, head=space_layers.head_for_choices(space))
    if isinstance(space, spaces.Box) and space.dtype.startswith("float"):
        return _gaussian(network, model, space, variables, config)

    if space is not None or config.has("action_space"):
        raise UnknownNetwork("it is an RLlib policy whose actions are not Discrete, MultiDiscrete or a Box of floats")
    if model.free_logstd is not None or model.output is Output.SAC_DISTRIBUTION:
        config.assume("actions are continuous (--env)")
        return _gaussian(network, model, None, variables, config)
    config.assume("actions are Discrete (--env)")
    return network


def _gaussian(
    network: Network, model: Model, space: spaces.Box | None, variables: Variables, config: Config
) -> Network:
    # RLlib began to normalise all actions at about the time that it began to save their space.
    by_default = config.has("action_space") or model.is_module or model.output is Output.SAC_DISTRIBUTION
    normalises = config.is_on("normalize_actions", by_default)
    if not config.has("normalize_actions"):
        config.assume(f"normalize_actions was {normalises}")

    head: heads.Head
    limit = model.logstd_limit or LARGEST_FLOAT32
    is_sac = model.output is Output.SAC_DISTRIBUTION
    if is_sac and normalises and not model.is_module:
        if model.free_logstd is not None:
            raise UnknownNetwork("it is a SAC policy with free_log_std")
        head = heads.SquashedGaussian(*_SAC_LOGSTD_RANGE)
    elif model.free_logstd is not None:
        scope = variables.keep("free", logstd=np.clip(model.free_logstd, -limit, limit)[np.newaxis])
        head = heads.Gaussian(scope + "logstd")
    elif is_sac and model.is_module:
        # This SAC squashes what it draws, but when it does not explore it takes the mean as it is.
        head = heads.SplitGaussian(*_SAC_LOGSTD_RANGE)
    else:
        head = heads.SplitGaussian(-limit, limit)

    if space is None:
        return replace(network, head=head, rescale_actions=normalises)
    low, high = np.clip([space.low, space.high], -LARGEST_FLOAT32, LARGEST_FLOAT32)
    clips = not normalises and config.is_on("clip_actions", not by_default)
    if not space.is_bounded and not clips:
        return replace(network, head=head)
    bounds = ActionBounds.from_arrays(low, high)
    return replace(network, head=head, action_bounds=bounds, rescale_actions=normalises, clip_actions=clips)


def _q_values(network: Network, model: Model, variables: Variables, config: Config) -> Network:
    policy, space = model.policy, config.space("action_space")
    atoms = int(config.number("num_atoms", 1))
    if atoms > 1:
        # The new API stack adds the same value to all the logits of a softmax, which changes nothing.
        if model.value is not None and not model.is_module:
            policy = _dueling_logits(policy, model.value, atoms, variables)
        policy += (Expectation(atoms, config.number("v_min", -10.0), config.number("v_max", 10.0)),)
    elif model.value is not None:
        return replace(network, head=heads.Dueling())
    elif config.is_on("dueling") and isinstance(space, spaces.Discrete) and not policy:
        # Without hiddens, torch's two streams are both empty, so each output is its own action's state value.
        last = [layer for layer in model.shared if isinstance(layer, Dense)][-1:]
        if last and variables.weight_of(last[0]).shape[1] == space.n:
            policy = (variables.new_dense("dueling", 2 * np.eye(space.n) - 1 / space.n, np.zeros(space.n)),)
    return replace(network, head=heads.QValues(), policy=policy, value=None)


def _dueling_logits(advantages: Layers, value: Layers, atoms: int, variables: Variables) -> Layers:
    """A distributional DQN joins its streams before the softmax, so they become one, side by side in each layer."""
    layers: Layers = ()
    outputs = 0
    if len(advantages) != len(value):
        raise UnusableNetwork("the streams of its dueling head differ in depth")
    for one, other in zip(advantages, value):
        if isinstance(one, Dense) and isinstance(other, Dense):
            layers += (_side_by_side(one, other, variables, same_input=not layers),)
            outputs = variables.weight_of(one).shape[1]
        elif one == other:  # an activation
            layers += (one,)
        else:
            raise UnknownNetwork("it is a distributional DQN with layer norm")

    if outputs % atoms:
        raise UnusableNetwork(f"it has {outputs} outputs for distributions of {atoms} atoms")
    actions = outputs // atoms
    centring = np.kron(np.eye(actions) - 1 / actions, np.eye(atoms))
    adding_value = np.tile(np.eye(atoms), actions)
    return (*layers, variables.new_dense("dueling", np.vstack([centring, adding_value]), np.zeros(outputs)))


def _side_by_side(one: Dense, other: Dense, variables: Variables, same_input: bool) -> Dense:
    left, right = variables.weight_of(one), variables.weight_of(other)
    if len(left) != len(right):
        raise UnusableNetwork("the streams of its dueling head differ in width")
    bias = np.concatenate([variables.arrays[one.scope + "b"], variables.arrays[other.scope + "b"]])
    return variables.new_dense(one.scope + "and_value", side_by_side(left, right, same_input), bias)
