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
from .. import encoding, heads, layers, records, torch_layout
from ..errors import UnusableNetwork
from ..hints import Hints
from ..layers import ACTIVATIONS, Activation, Layers
from ..schema import ActionBounds, Network, Observation, Part
from .results import Recognition, Summary

_KEY = "stable_baselines3"
_ACTIVATIONS = {**ACTIVATIONS, "leakyrelu": Activation("leaky_relu", 0.01)}  # torch's default slope
_DEFAULT_POLICY = re.compile(
    r"stable_baselines3\.(common|dqn|td3|sac)\.policies\.\w+|sb3_contrib\.(common\.recurrent|tqc)\.policies\.\w+"
)
_OUR_EXTRACTOR = "baselines_ckpt.exporters.sb3.extractor.NetworkExtractor"
_NATURE_STRIDES = {"cnn.0": 4, "cnn.2": 2, "cnn.4": 1}
_REMEDY = "open it with Stable-Baselines3, and export its policy with torch.onnx.export"
_RELU, _TANH = ACTIVATIONS["relu"], ACTIVATIONS["tanh"]


def recognise(weights: Checkpoint, hints: Hints) -> Recognition | None:
    if _KEY not in weights.metadata:
        return None
    try:
        reader = _Reader(weights, weights.metadata[_KEY])
        network = reader.network()
    except PARSE_ERRORS as error:
        raise UnusableNetwork(
            f"its settings and its weights do not make a network ({error!r:.80}); {_REMEDY}"
        ) from None
    return Recognition(network, reader.arrays, tuple(reader.assumptions), weights.algorithm)


def summarise(weights: Checkpoint) -> Summary:
    try:
        recognition = recognise(weights, Hints())
    except UnusableNetwork:
        return Summary(weights.algorithm, "custom")
    if recognition is None:
        return Summary()
    kinds = {type(layer) for layer in recognition.network.shared + recognition.network.policy}
    name = "cnn" if layers.Conv in kinds else "mlp"
    return Summary(weights.algorithm, name + "_lstm" if layers.Lstm in kinds else name)


def _within(scope: str, chain: Layers) -> Layers:
    moved = []
    for layer in chain:
        if isinstance(layer, layers.ScopedLayer):
            layer = dataclasses.replace(layer, scope=scope + layer.scope)
        elif isinstance(layer, layers.Residual):
            layer = layers.Residual(_within(scope, layer.layers))
        moved.append(layer)
    return tuple(moved)


class _Reader:
    def __init__(self, weights: Checkpoint, settings: Mapping[str, Any]) -> None:
        policy_class = settings["policy_class"]["function"]
        if not _DEFAULT_POLICY.fullmatch(str(policy_class)):
            raise UnusableNetwork(f"its policy is {policy_class or 'a class of its own'}, not a default one; {_REMEDY}")
        self._weights = weights
        self._options = settings["policy_kwargs"]
        self._extractor_class = self._options.get("features_extractor_class", {"function": "stable_baselines3."})
        self._uses_sde = settings["use_sde"]
        self._observations = settings["observation_space"]
        self._actions = spaces.from_json(settings["action_space"])
        self.arrays: dict[str, np.ndarray] = {name: weights[name] for name in weights if name == "log_ent_coef"}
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
        bounds = None
        if isinstance(self._actions, spaces.Box) and self._actions.is_bounded:
            bounds = ActionBounds.from_arrays(self._actions.low, self._actions.high)
        return dataclasses.replace(network, shared=preprocessing + network.shared, action_bounds=bounds)

    def _observation(self) -> tuple[Observation, Layers]:
        """And the layers that do what SB3 does to it before the features extractor."""
        is_encoded = self._observations["type"] in ("Discrete", "MultiDiscrete")
        if self._extractor_class["function"] == _OUR_EXTRACTOR and not is_encoded:
            return self._our_extractor().network.observation, ()  # it takes them as Baselines did
        if self._observations["type"] == "Dict":
            parts = []
            for name, stored in self._observations["spaces"].items():
                space = spaces.from_json(stored)
                if not isinstance(space, spaces.Box) or len(space.shape) != 1 or not name.isidentifier():
                    raise UnusableNetwork(f"the part {name!r} of its observations is no plain vector; {_REMEDY}")
                parts.append(Part(name, space.shape[0]))
            return Observation((sum(part.size for part in parts),), "float32", tuple(parts)), ()

        space = spaces.from_json(self._observations)
        one_hot = encoding.of_space(space)
        if one_hot is not None:
            return Observation(one_hot.input_shape, "int64"), (one_hot,)
        if isinstance(space, spaces.MultiBinary):
            return Observation((space.n,), "float32"), ()
        if not isinstance(space, spaces.Box):
            raise UnusableNetwork(f"its observations are {space}; {_REMEDY}")
        is_image = len(space.shape) == 3 and space.dtype == "uint8" and space.low.max() == 0 and space.high.min() == 255
        has_convolutions = any(".cnn." in name for name in self._weights)
        if is_image and not has_convolutions:
            raise UnusableNetwork(f"it gives images to an MlpPolicy; {_REMEDY}")
        if not has_convolutions:
            return Observation(space.shape, "float32"), ()
        # SB3 records the space after it has moved the channels to the front.
        channels, height, width = space.shape
        scaling = (layers.Divide(255.0),) if is_image and self._options.get("normalize_images", True) else ()
        return Observation((height, width, channels), "uint8" if is_image else "float32"), scaling

    def _actor_critic(self, observation: Observation) -> Network:
        policy = (*self._stack("mlp_extractor.policy_net", _TANH), self._dense("action_net"))
        value: Layers = (*self._stack("mlp_extractor.value_net", _TANH), self._dense("value_net"))
        if self._options.get("share_features_extractor", True):
            shared = self._extractor("features_extractor")
        else:
            shared = ()
            policy = self._extractor("pi_features_extractor") + policy
            value = self._extractor("vf_features_extractor") + value
        shared += self._stack("mlp_extractor.shared_net", _TANH)  # before release 1.8
        network = Network(observation, heads.Categorical(), shared, policy, value)

        if "lstm_actor.weight_ih_l0" in self._weights:
            network = self._with_lstm(network)
        if isinstance(self._actions, spaces.MultiDiscrete):
            return dataclasses.replace(network, head=heads.MultiCategorical(self._actions.sizes))
        if isinstance(self._actions, spaces.MultiBinary):
            return dataclasses.replace(network, head=heads.Bernoulli())
        return self._with_gaussian(network) if isinstance(self._actions, spaces.Box) else network

    def _with_lstm(self, network: Network) -> Network:
        if "lstm_actor.weight_ih_l1" in self._weights or not self._options.get("share_features_extractor", True):
            raise UnusableNetwork(f"it has several layers of LSTMs, or an extractor for each; {_REMEDY}")
        parameters = {name: self._weights[f"lstm_actor.{name}_l0"] for name in torch_layout.LSTM_PARAMETERS}
        self.arrays.update({"lstm/" + name: array for name, array in torch_layout.lstm_variables(parameters).items()})
        # A critic with an LSTM of its own would need a second state, which acting does not.
        value = network.value if self._options.get("shared_lstm") else None
        return dataclasses.replace(network, shared=(*network.shared, layers.Lstm("lstm/")), value=value)

    def _with_gaussian(self, network: Network) -> Network:
        logstd = self._weights["log_std"]
        if self._uses_sde:
            self.assumptions.append("sampled actions may have plain Gaussian noise in place of gSDE's")
            logstd = np.broadcast_to(logstd.mean(0), len(self._weights["action_net.bias"]))
        self.arrays["log_std"] = logstd.reshape(1, -1)
        network = dataclasses.replace(network, head=heads.Gaussian("log_std"), clip_actions=True)
        if self._options.get("squash_output"):
            return dataclasses.replace(network, policy=(*network.policy, _TANH), rescale_actions=True)
        return network

    def _actor(self, observation: Observation) -> Network:
        """That of SAC, TQC, TD3 or DDPG. The critics come along, for a model that trains on."""
        head: heads.Head = heads.Deterministic()
        hidden = self._stack("actor.latent_pi", _RELU)
        if "actor.log_std.weight" in self._weights:
            head, policy = heads.SquashedGaussian(), (*hidden, self._dense("actor.mu", "actor.log_std"))
        elif not self._uses_sde:
            policy = (*self._stack("actor.mu", _RELU)[:-1], _TANH)
        elif "actor.mu.weight" in self._weights:
            policy = (*hidden, self._dense("actor.mu"), _TANH)
        else:
            limit = float(self._options.get("clip_mean", 2.0))
            policy = (*hidden, self._dense("actor.mu.0"), layers.Clip(-limit, limit), _TANH)
        for critic in ("critic.qf0", "critic.qf1"):
            self._stack(critic, _RELU)
        return Network(observation, head, self._extractor("actor.features_extractor"), policy, rescale_actions=True)

    def _extractor(self, prefix: str) -> Layers:
        named = self._extractor_class["function"]
        if named == _OUR_EXTRACTOR:
            return self._layers_of_our_extractor(prefix)
        if not str(named).startswith("stable_baselines3."):
            raise UnusableNetwork(f"its features extractor is {named or 'a class of its own'}; {_REMEDY}")
        if f"{prefix}.cnn.0.weight" not in self._weights:
            return ()
        chain: list[layers.Layer] = []
        for name, stride in _NATURE_STRIDES.items():
            scope, kernel = f"{prefix}.{name}/", self._weights[f"{prefix}.{name}.weight"]
            self.arrays[scope + "w"] = kernel.transpose(2, 3, 1, 0)
            self.arrays[scope + "b"] = self._weights[f"{prefix}.{name}.bias"]
            chain += [layers.Conv(scope, (stride, stride), "VALID"), _RELU]
        dense = self._dense(f"{prefix}.linear.0")
        # torch flattens channel by channel, and TensorFlow pixel by pixel.
        by_channel = self.arrays[dense.scope + "w"]
        by_pixel = by_channel.reshape(len(kernel), -1, by_channel.shape[1]).transpose(1, 0, 2)
        self.arrays[dense.scope + "w"] = by_pixel.reshape(by_channel.shape)
        return (*chain, dense, _RELU)

    def _our_extractor(self) -> torch_layout.Origin:
        """``to_sb3`` gives it a network and the shapes of its variables."""
        arguments = self._options["features_extractor_kwargs"]
        network = records.from_json(arguments["network"])
        if not isinstance(network, Network) or network.value is not None:
            raise UnusableNetwork(f"it has a linear layer after a dueling head; {_REMEDY}")
        ones = {name: np.broadcast_to(1.0, shape) for name, shape in arguments["shapes"].items()}
        return torch_layout.Origin.of(network, ones)

    def _layers_of_our_extractor(self, prefix: str) -> Layers:
        state = {name: array for name, array in self._weights.items() if name.startswith(prefix + ".")}
        restored = torch_layout.restore(self._our_extractor(), state)
        # The actor's extractor and the critic's give their variables the same names.
        self.arrays.update({f"{prefix}/{name}": array for name, array in restored.arrays.items()})
        return _within(f"{prefix}/{restored.network.scope}", restored.network.shared)

    def _stack(self, prefix: str, default: Activation) -> Layers:
        """An nn.Sequential of linear layers, each followed by the activation."""
        named = self._options.get("activation_fn", {"function": "torch.nn." + default.function})["function"]
        activation = _ACTIVATIONS.get(str(named).rpartition(".")[2].lower())
        if activation is None or not named.startswith("torch.nn."):
            raise UnusableNetwork(f"its activation is {named or 'a function of its own'}; {_REMEDY}")
        chain: list[layers.Layer] = []
        while f"{prefix}.{len(chain)}.weight" in self._weights:
            chain += [self._dense(f"{prefix}.{len(chain)}"), activation]
        return tuple(chain)

    def _dense(self, *names: str) -> layers.Dense:
        """One layer with the outputs of these side by side."""
        scope = names[0] + "/"
        self.arrays[scope + "w"] = np.concatenate([self._weights[name + ".weight"] for name in names]).T
        self.arrays[scope + "b"] = np.concatenate([self._weights[name + ".bias"] for name in names])
        return layers.Dense(scope)
