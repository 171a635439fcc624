"""The default policies of Stable-Baselines3, and those of sb3-contrib's RecurrentPPO, TRPO and TQC.

The state dict's names tell the layers. Their weights are laid out as torch has them, and are turned into TensorFlow's.
"""

from __future__ import annotations

import dataclasses
import re
from typing import Any, Mapping

import numpy as np

from ... import spaces
from ...checkpoint import Checkpoint
from ...formats.parts.buffers import PARSE_ERRORS
from .. import torch_state_dict
from ..description import heads, layers, records, scopes, space_layers
from ..description.layers import ACTIVATIONS, Activation, Layers
from ..description.schema import Network, Observation, Part
from ..errors import UnknownNetwork, UnusableNetwork
from .hints import Hints
from .results import Recognition, Summary, network_name
from .variables import NAMED_ACTIVATIONS, NATURE_STRIDES, TorchVariables

_DEFAULT_POLICY = re.compile(
    r"stable_baselines3\.(common|dqn|td3|sac)\.policies\.\w+|sb3_contrib\.(common\.recurrent|tqc)\.policies\.\w+"
)
_OUR_EXTRACTOR = "baselines_ckpt.exporters.sb3.extractor.NetworkExtractor"
_NOT_FOR_ACTING = (
    r"^(optimizer/|critic|lstm_critic\.)|_target\.|^[^.]+$"  # the last are single tensors, such as log_ent_coef
    r"|^actor\.log_std$|(^|\.)sde_features_extractor\."  # gSDE's noise
    r"|^(pi_|vf_)?features_extractor\."  # an actor-critic lists one extractor under two or three of these
)
_RELU, _TANH = ACTIVATIONS["relu"], ACTIVATIONS["tanh"]


def recognise(weights: Checkpoint, hints: Hints) -> Recognition:
    try:
        reader = _Reader(weights, weights.metadata["stable_baselines3"])
        network = reader.network()
    except PARSE_ERRORS as error:
        raise UnknownNetwork(f"its settings and its weights do not make a network ({error!r:.80})") from None
    return Recognition(network, reader.variables.arrays, tuple(reader.assumptions), weights.algorithm)


def summarise(weights: Checkpoint) -> Summary:
    try:
        return Summary(network=network_name(recognise(weights, Hints()).network))
    except UnusableNetwork:
        return Summary(network="custom")


class _Reader:
    def __init__(self, weights: Checkpoint, settings: Mapping[str, Any]) -> None:
        policy_class = settings["policy_class"]["function"]
        if not _DEFAULT_POLICY.fullmatch(str(policy_class)):
            raise UnknownNetwork(f"its policy is {policy_class or 'a class of its own'}, not a default one")
        self._weights = weights
        self._options = settings["policy_kwargs"]
        self._extractor_class = self._options.get("features_extractor_class", {"function": "stable_baselines3."})
        self._uses_sde = settings["use_sde"]
        self._observations = spaces.from_json(settings["observation_space"])
        self._actions = spaces.from_json(settings["action_space"])
        self.variables = TorchVariables(weights, "it is none of Stable-Baselines3's default policies", _NOT_FOR_ACTING)
        self.variables.arrays.update({name: weights[name] for name in weights if name == "log_ent_coef"})
        self.assumptions: list[str] = []

    def network(self) -> Network:
        observation, preprocessing = self._observation()
        if "action_net.weight" in self._weights:
            network = self._actor_critic(observation)
        elif "q_net.q_net.0.weight" in self._weights:
            q_values = self._stack("q_net.q_net", _RELU)[:-1]
            network = Network(observation, heads.QValues(), self._extractor("q_net.features_extractor"), q_values)
        else:
            network = self._actor(observation)
        self.variables.check_none_left_over()
        bounds = space_layers.bounds_of(self._actions)
        return dataclasses.replace(network, shared=preprocessing + network.shared, action_bounds=bounds)

    def _observation(self) -> tuple[Observation, Layers]:
        """And the layers that do what SB3 does to it before the features extractor."""
        space = self._observations
        one_hot = space_layers.of_space(space)
        if one_hot is not None:
            return Observation(one_hot.input_shape, "int64"), (one_hot,)
        if self._extractor_class["function"] == _OUR_EXTRACTOR:
            return self._our_extractor().network.observation, ()  # it takes them as Baselines did
        if isinstance(space, spaces.Dict):
            parts = []
            for name, part in space.parts.items():
                if not isinstance(part, spaces.Box) or len(part.shape) != 1 or not name.isidentifier():
                    raise UnknownNetwork(f"the part {name!r} of its observations is no plain vector")
                parts.append(Part(name, part.shape[0]))
            return Observation(spaces.shape(space), "float32", tuple(parts)), ()
        if not isinstance(space, spaces.Box):
            return Observation(spaces.shape(space), "float32"), ()

        is_image = len(space.shape) == 3 and space.dtype == "uint8" and space.low.max() == 0 and space.high.min() == 255
        has_convolutions = any(".cnn." in name for name in self._weights)
        if is_image and not has_convolutions:
            raise UnknownNetwork("it gives images to an MlpPolicy")
        if not has_convolutions:
            return Observation(space.shape, "float32"), ()
        # SB3 records the space after it has moved the channels to the front.
        channels, height, width = space.shape
        scaling = (layers.Divide(255.0),) if is_image and self._options.get("normalize_images", True) else ()
        return Observation((height, width, channels), "uint8" if is_image else "float32"), scaling

    def _actor_critic(self, observation: Observation) -> Network:
        policy = (*self._stack("mlp_extractor.policy_net", _TANH), self.variables.linear("action_net"))
        value: Layers = (*self._stack("mlp_extractor.value_net", _TANH), self.variables.linear("value_net"))
        if self._options.get("share_features_extractor", True):
            shared = self._extractor("features_extractor")
        else:
            shared = ()
            policy = self._extractor("pi_features_extractor") + policy
            value = self._extractor("vf_features_extractor") + value
        shared += self._stack("mlp_extractor.shared_net", _TANH)  # before release 1.8
        network = Network(observation, space_layers.head_for_choices(self._actions), shared, policy, value)

        if "lstm_actor.weight_ih_l0" in self._weights:
            network = self._with_lstm(network)
        return self._with_gaussian(network) if isinstance(self._actions, spaces.Box) else network

    def _with_lstm(self, network: Network) -> Network:
        if "lstm_actor.weight_ih_l1" in self._weights or not self._options.get("share_features_extractor", True):
            raise UnknownNetwork("it has several layers of LSTMs, or an extractor for each")
        lstm = self.variables.lstm("lstm_actor", scope="lstm")
        # A critic with an LSTM of its own would need a second state, which acting does not.
        value = network.value if self._options.get("shared_lstm") else None
        return dataclasses.replace(network, shared=(*network.shared, lstm), value=value)

    def _with_gaussian(self, network: Network) -> Network:
        logstd = self.variables.take("log_std", 2 if self._uses_sde else 1)
        if self._uses_sde:
            self.assumptions.append("sampled actions may have plain Gaussian noise in place of gSDE's")
            logstd = np.broadcast_to(logstd.mean(0), len(self._weights["action_net.bias"]))
        self.variables.arrays["log_std"] = logstd.reshape(1, -1)
        network = dataclasses.replace(network, head=heads.Gaussian("log_std"), clip_actions=True)
        if self._options.get("squash_output"):
            return dataclasses.replace(network, policy=(*network.policy, _TANH), rescale_actions=True)
        return network

    def _actor(self, observation: Observation) -> Network:
        """That of SAC, TQC, TD3 or DDPG. The critics come along, for a model that trains on."""
        head: heads.Head = heads.Deterministic()
        hidden = self._stack("actor.latent_pi", _RELU)
        if "actor.log_std.weight" in self._weights:
            head, policy = heads.SquashedGaussian(), (*hidden, self._mean_and_logstd())
        elif not self._uses_sde:
            policy = (*self._stack("actor.mu", _RELU)[:-1], _TANH)
        elif "actor.mu.weight" in self._weights:
            policy = (*hidden, self.variables.linear("actor.mu"), _TANH)
        else:
            limit = float(self._options.get("clip_mean", 2.0))
            policy = (*hidden, self.variables.linear("actor.mu.0"), layers.Clip(-limit, limit), _TANH)
        for critic in ("critic.qf0", "critic.qf1"):
            self._stack(critic, _RELU)
        return Network(observation, head, self._extractor("actor.features_extractor"), policy, rescale_actions=True)

    def _extractor(self, prefix: str) -> Layers:
        named = self._extractor_class["function"]
        if named == _OUR_EXTRACTOR:
            return self._layers_of_our_extractor(prefix)
        if not str(named).startswith("stable_baselines3."):
            raise UnknownNetwork(f"its features extractor is {named or 'a class of its own'}")
        if f"{prefix}.cnn.0.weight" not in self._weights:
            return ()
        chain: Layers = ()
        for stride in NATURE_STRIDES:
            chain += (self.variables.conv(f"{prefix}.cnn.{len(chain)}", (stride, stride), "VALID"), _RELU)
        dense = self.variables.linear(f"{prefix}.linear.0")
        self.variables.reorder_inputs(dense, chain)
        return (*chain, dense, _RELU)

    def _our_extractor(self) -> torch_state_dict.Origin:
        """``to_sb3`` gives it a network and the shapes of its variables."""
        arguments = self._options["features_extractor_kwargs"]
        network = records.from_json(arguments["network"])
        if not isinstance(network, Network) or network.value is not None:
            raise UnknownNetwork("it has a linear layer after a dueling head")
        ones = {name: np.broadcast_to(1.0, shape) for name, shape in arguments["shapes"].items()}
        return torch_state_dict.Origin.of(network, ones)

    def _layers_of_our_extractor(self, prefix: str) -> Layers:
        state = {name: array for name, array in self._weights.items() if name.startswith(prefix + ".")}
        restored = torch_state_dict.restore(self._our_extractor(), state)
        self.variables.take_if_present("", *state)
        # The actor's extractor and the critic's give their variables the same names.
        self.variables.arrays.update({f"{prefix}/{name}": array for name, array in restored.arrays.items()})
        return scopes.renamed(restored.network.shared, lambda scope: f"{prefix}/{restored.network.scope}{scope}")

    def _stack(self, prefix: str, default: Activation) -> Layers:
        """An nn.Sequential of linear layers, each followed by the activation."""
        named = self._options.get("activation_fn", {"function": "torch.nn." + default.function})["function"]
        activation = NAMED_ACTIVATIONS.get(str(named).rpartition(".")[2].lower())
        if activation is None or not named.startswith("torch.nn."):
            raise UnknownNetwork(f"its activation is {named or 'a function of its own'}")
        chain: list[layers.Layer] = []
        while f"{prefix}.{len(chain)}.weight" in self._weights:
            chain += [self.variables.linear(f"{prefix}.{len(chain)}"), activation]
        return tuple(chain)

    def _mean_and_logstd(self) -> layers.Dense:
        """One layer with the outputs of SAC's last two side by side."""
        names = ("actor.mu", "actor.log_std")
        weight = np.concatenate([self.variables.take(f"{name}.weight", 2) for name in names])
        bias = np.concatenate([self.variables.take(f"{name}.bias", 1) for name in names])
        return self.variables.new_dense("actor.mu", weight.T, bias)
