"""Saves of stock Baselines. They hold only names and shapes, so its defaults fill the gaps."""

from __future__ import annotations

import itertools
import re
from typing import Iterable, Iterator

import numpy as np

from ...checkpoint import Checkpoint
from ...errors import abridged
from .. import encoding, heads, records, roles, spaces
from ..errors import SAVE_IT_AGAIN, UnknownNetwork, UnusableNetwork
from ..hints import Hints
from ..layers import (
    ACTIVATIONS,
    WEIGHT_AND_BIAS,
    Clip,
    Conv,
    Dense,
    Divide,
    Layer,
    LayerNorm,
    LayerNormLstm,
    Lstm,
    MaxPool,
    Residual,
    RunningMoments,
)
from ..schema import Network, Observation
from .results import Recognition, Summary

# A name that gives each algorithm away. The first that occurs in a save counts.
_ALGORITHMS = [
    (r"(^|/)ppo2_model/", "ppo2"),
    (r"(^|/)a2c_model/", "a2c"),
    (r"(^|/)acer_model/", "acer"),
    (r"(^|/)acktr_model/", "acktr"),
    (r"^pi/mean/w$", "acktr"),
    (r"(^|/)q_func/", "deepq"),
    (r"(^|/)main/pi/", "her"),
    (r"^actor/(dense|mlp_fc0)/", "ddpg"),
    (r"^adversary/", "gail"),
    (r"^pi/pi/", "trpo_mpi"),
    (r"^pi/(pol|logits)", "ppo1"),
]
# Neither acting nor judging a state uses these.
_UNUSED = re.compile(r"(^|/)(ret_rms/\w+|eps|param_noise_scale|param_noise_threshold|global_step|stepsize)$")
# A variable that only one kind of model has. The group is the model's scope.
_LANDMARKS = {
    "deepq": r"(.*?)q_func/.*",
    "ddpg": r"(.*?)actor/dense/kernel",
    "ppo1": r"(.*)pol/final/kernel",
    "old ppo1": r"(.*)polfinal/(?:w|kernel)",
    "old acktr": r"(|.*/)pi/mean/w",
    "actor-critic": r"(.*)(?:vf|q)/w",
}
_MAX_LISTED = 20  # names in one message

DISCRETE = "the action space is Discrete"
NOT_NORMALISED = "observations were not normalised in training (the save has no statistics)"
OLD_ACKTR = (
    "you do what acktr of 2017 did outside its network: join each standardised observation to the one before it, "
    "and stretch actions from [-1, 1] to the bounds"
)

# The convolutions of the network in DeepMind's Nature paper, of which Baselines' other ones take the first few.
_NATURE_KERNELS = [(8, 8), (4, 4), (3, 3)]
_NATURE_STRIDES = [4, 2, 1]

_RELU = ACTIVATIONS["relu"]
_SCALE_PIXELS = Divide(255.0)
_CLIP = Clip(-5.0, 5.0)


def recognise(weights: Checkpoint, hints: Hints) -> Recognition:
    guess = _Guess(weights, hints)
    guess.set_aside_users_variables()
    if guess.left_over or guess.head is None:
        reason = f"these variables are left over: {abridged(list(guess.left_over), _MAX_LISTED)}"
        raise UnknownNetwork(f"{_likeness(weights)}: {reason if guess.left_over else 'it has no policy'}")
    if guess.obstacle:
        raise UnusableNetwork(f"{guess.obstacle}; {SAVE_IT_AGAIN}")
    return _recognition(guess, guess.head, weights)


def outline(weights: Checkpoint, hints: Hints) -> Recognition | None:
    """The guess even if variables are left over: enough to find the policy's last layers in a graph."""
    guess = _Guess(weights, hints)
    return None if guess.head is None else _recognition(guess, guess.head, weights)


def _recognition(guess: _Guess, head: heads.Head, weights: Checkpoint) -> Recognition:
    # A model that could not be traced has still recorded what its env told.
    known = records.recorded(weights.metadata)
    observation = guess.observation(known.observation.shape if known.observation else None)
    network = Network(
        observation=known.observation or observation,
        head=head,
        shared=tuple(guess.shared),
        policy=tuple(guess.policy),
        value=None if guess.value is None else tuple(guess.value),
        vec_normalize=known.vec_normalize,
        action_bounds=known.action_bounds,
    )
    return Recognition(network, guess.arrays, tuple(guess.assumptions), _algorithm(weights), guessed=True)


def _likeness(weights: Checkpoint) -> str:
    algorithm = _algorithm(weights)
    if algorithm is None:
        return "it is not one of Baselines' networks"
    return f"it looks like a save of {algorithm}, but is not one of Baselines' networks"


def summarise(weights: Checkpoint) -> Summary:
    if not weights.named:
        return Summary()
    guess = _Guess(weights, Hints())
    return Summary(_algorithm(weights), None if guess.left_over else guess.name)


def describe_left_over(weights: Checkpoint) -> str | None:
    """A clause that lists the variables for which Baselines' networks have no place, if there are any."""
    names = list(_Guess(weights, Hints()).left_over)
    return f"these variables are left over: {abridged(names, _MAX_LISTED)}" if names else None


def _algorithm(weights: Checkpoint) -> str | None:
    for pattern, algorithm in _ALGORITHMS:
        if any(re.search(pattern, name) for name in weights):
            return algorithm
    return None


def _counted(prefix: str, start: int = 0) -> Iterator[str]:
    """The scopes fc0/, fc1/ and so on, without end."""
    for number in itertools.count(start):
        yield f"{prefix}{number}/"


def _unnamed_scopes(default_name: str) -> Iterator[str]:
    """The scopes that TensorFlow gives to layers that have no name of their own: dense/, dense_1/ and so on."""
    yield f"{default_name}/"
    yield from _counted(f"{default_name}_", start=1)


class _Guess:
    """The network that Baselines would have built to get these variables.

    Each method reads one part of a model, strikes its variables off ``left_over``, and returns its layers. The
    guess covers the save only if nothing is left over and there is no ``obstacle``.
    """

    def __init__(self, weights: Checkpoint, hints: Hints) -> None:
        self.arrays = roles.policy_part(weights)
        self.head: heads.Head | None = None
        self.shared: list[Layer] = []
        self.policy: list[Layer] = []
        self.value: list[Layer] | None = None
        self.name: str | None = None  # what --network calls it
        self.obstacle: str | None = None
        self.assumptions: list[str] = []
        self.left_over = dict.fromkeys(name for name in self.arrays if not _UNUSED.search(name))  # an ordered set

        self._hints = hints
        self._activation = hints.activation
        self._scopes: tuple[str, ...] = ()  # what the names of the model's variables start with
        self._takes_pixels = False
        self._first_weight_shape: tuple[int, ...] = ()
        self._moments_shape: tuple[int, ...] | None = None

        self._vec_normalize()
        self._read_model()

    def set_aside_users_variables(self) -> None:
        """Ignore what is left over outside the model, if it is no second model or statistic and can all be listed."""
        names = [name for name in self.left_over if not name.startswith(self._scopes)]
        if self.head is None or not 0 < len(names) <= _MAX_LISTED:
            return
        for name in names:
            is_landmark = any(re.fullmatch(landmark, name) for landmark in _LANDMARKS.values())
            if is_landmark or (roles.role(name) == roles.NORMALISATION and not name.startswith("adversary/")):
                return
        self._take("", *names)
        self._assume(f"the policy does not use {', '.join(names)}")

    def observation(self, recorded_shape: tuple[int, ...] | None) -> Observation:
        one_hot = encoding.of_space(self._hints.observation_space)
        if one_hot is not None and self._first_weight_shape[:1] == (one_hot.width,):
            self.shared.insert(0, one_hot)
            return Observation(one_hot.input_shape, "int64")

        given_shape = recorded_shape
        if given_shape is None:
            given_shape = self._hints.obs_shape or self._shape_from_env()
        statistics_shape = self._moments_shape
        if statistics_shape is None and self._hints.statistics is not None:
            statistics_shape = self._hints.statistics.mean.shape
            if not self._takes_pixels and (np.prod(statistics_shape),) != self._first_weight_shape[:1]:
                statistics_shape = self._first_weight_shape[:1]  # so that the error blames the statistics
        if statistics_shape is None and "ob_rms/mean" in self.arrays:
            statistics_shape = self.arrays["ob_rms/mean"].shape
        if statistics_shape is None:
            self._assume(NOT_NORMALISED)
        if self._takes_pixels:
            self._assume("pixels are uint8 and the network divides them by 255")

        shape = statistics_shape if given_shape is None else given_shape
        if shape is None:
            channels, inputs = self._first_weight_shape[2:3], self._first_weight_shape[:1]
            shape = (84, 84, *channels) if self._takes_pixels else inputs
            self._assume(f"an observation has the shape {','.join(map(str, shape))} (--obs-shape)")
        return Observation(shape, "uint8" if self._takes_pixels else "float32")

    def _shape_from_env(self) -> tuple[int, ...] | None:
        """None if the first weight does not fit it, as that of an Atari policy does not fit the raw frames."""
        space = self._hints.observation_space
        if not isinstance(space, spaces.Box):
            return None
        if self._takes_pixels:
            return space.shape if space.shape[2:] == self._first_weight_shape[2:3] else None
        return space.shape if (space.low.size,) == self._first_weight_shape[:1] else None

    # Whole models

    def _vec_normalize(self) -> None:
        scopes = [name[: -len("mean")] for name in self.arrays if re.fullmatch(r"(.*/)?ob_rms/mean", name)]
        if len(scopes) == 1 and self._take(scopes[0], "mean", "std", "count"):
            unscoped = {"ob_rms/" + name: self.arrays[scopes[0] + name] for name in ("mean", "std")}
            self.arrays = self.arrays.replace({**self.arrays, **unscoped})

    def _read_model(self) -> None:
        readers = {
            "deepq": self._deepq,
            "ddpg": self._ddpg,
            "ppo1": self._ppo1,
            "old ppo1": self._old_ppo1,
            "old acktr": self._old_acktr,
            "actor-critic": self._actor_critic,
        }
        for kind, landmark in _LANDMARKS.items():
            for name in self.arrays:
                found = re.fullmatch(landmark, name)
                if found:
                    scope = found[1]
                    self._scopes = (scope,) if scope else ("pi/", "vf/", "q/", "q_func/", "actor/", "pol")
                    readers[kind](scope)
                    return

    def _actor_critic(self, scope: str) -> None:
        standardisation = self._running_moments(scope)
        policy_network = self._network(scope + "pi/")
        value_network = self._network(scope + "vf/")
        # Baselines leaves the actor out if the network already has one output for each action.
        actor = self._dense(scope + "pi/")
        critic = self._dense(scope + "vf/") or self._dense(scope + "q/")
        if value_network:
            self.shared = standardisation
            self.policy = policy_network + actor
            self.value = value_network + critic
        else:
            self.shared = standardisation + policy_network
            self.policy = actor
            self.value = critic
        self.head = self._distribution(scope + "pi/")

    def _ppo1(self, scope: str) -> None:
        self.name = "mlp"
        self.shared = self._running_moments(scope + "obfilter/")
        self.policy = self._ppo1_branch(scope + "pol/")
        self.value = self._ppo1_branch(scope + "vf/")
        self.head = self._distribution(scope + "pol/")

    def _old_ppo1(self, scope: str) -> None:
        """Until 2018 its branches had no scopes of their own: polfc1, vffc1 and so on."""
        self.name = "mlp"
        self.shared = self._running_moments(scope + "obfilter/")
        self.policy = self._ppo1_branch(scope + "pol")
        self.value = self._ppo1_branch(scope + "vf")
        self.head = self._distribution(scope)

    def _old_acktr(self, scope: str) -> None:
        critic = [name for name in self.left_over if name.startswith(scope + "vf/")]
        self._take("", *critic)  # it also takes the time and the action's distribution, and is not exported
        self.name = "mlp"
        hidden = self._present(_counted(scope + "pi/h", start=1))
        self.policy = self._hidden_layers(scope + "pi/", hidden, default="tanh") + self._dense(scope + "pi/mean/")
        self.head = self._distribution(scope + "pi/")
        self._assume(OLD_ACKTR)

    def _ppo1_branch(self, scope: str) -> list[Layer]:
        hidden = self._present(_counted(scope + "fc", start=1))
        return self._hidden_layers(scope, hidden, default="tanh") + self._dense(scope + "final/")

    def _distribution(self, scope: str) -> heads.Head:
        if self._take(scope, "logstd"):
            return heads.Gaussian(scope + "logstd")
        space = self._hints.action_space
        if isinstance(space, spaces.Box):
            return heads.GaussianMean()
        if isinstance(space, spaces.MultiDiscrete):
            return heads.MultiCategorical(space.sizes)
        if isinstance(space, spaces.MultiBinary):
            return heads.Bernoulli()
        if space is None:
            self._assume(DISCRETE)
        return heads.Categorical()

    def _deepq(self, scope: str) -> None:
        scope += "q_func/"
        self.shared = self._network(scope)
        if self._has_layer(scope + "fully_connected/"):  # deepq.models.mlp, from before August 2018
            self.name = self.name or "mlp"
            self.policy = self._stack(scope, "fully_connected", default="relu")
        else:
            self.policy = self._stack(scope + "action_value/", "fully_connected", default=None)
            self.value = self._stack(scope + "state_value/", "fully_connected", default=None) or None
        self.head = heads.Dueling() if self.value else heads.QValues()

    def _ddpg(self, scope: str) -> None:
        critic = [name for name in self.left_over if name.startswith(scope + "critic/")]
        self._take("", *critic)  # it judges actions, not states, and is not exported
        self.shared = self._running_moments(scope + "obs_rms/")
        if not self.shared:
            self.shared = [_CLIP]
            self._assume("observations are clipped to [-5, 5]")
        # Before September 2018 the actor had no network but a stack of its own.
        self.policy = self._network(scope + "actor/") + self._stack(scope + "actor/", "dense", default="relu")
        self.policy.append(ACTIVATIONS["tanh"])
        self.name = self.name or "mlp"
        self.head = heads.Deterministic()

    # The networks of baselines.common.models

    def _network(self, scope: str) -> list[Layer]:
        body_name, body = self._feed_forward(scope)
        memory = self._lstm(scope)
        names = [body_name] if body else []
        names += [layer.kind for layer in memory]
        if names and self.name is None:
            self.name = "_".join(names)
        return body + memory

    def _feed_forward(self, scope: str) -> tuple[str, list[Layer]]:
        candidates = [
            ("cnn" if self._has_layer(scope + "c3/") else "cnn_small", self._cnn),
            ("impala_cnn", self._impala_cnn),
            ("conv_only", self._conv_only),
            ("mlp", self._mlp),
        ]
        for name, read in candidates:
            layers = read(scope)
            if layers:
                return name, layers
        return "", []

    def _lstm(self, scope: str) -> list[Layer]:
        layer: Lstm | LayerNormLstm
        if self._take(scope + "lstm/", "wx", "wh", "b"):
            layer = Lstm(scope + "lstm/")
        elif self._take(scope + "lnlstm/", "wx", "wh", "b", "gx", "bx", "gh", "bh", "gc", "bc"):
            layer = LayerNormLstm(scope + "lnlstm/")
        else:
            return []
        self._note_weight(layer.scope + "wx")
        return [layer]

    def _mlp(self, scope: str) -> list[Layer]:
        return self._hidden_layers(scope, self._present(_counted(scope + "mlp_fc")), default="tanh")

    def _cnn(self, scope: str) -> list[Layer]:
        convs = self._present([scope + "c1/", scope + "c2/", scope + "c3/"])
        if len(convs) < 2 or not self._has_layer(scope + "fc1/"):
            return []
        return [*self._nature_convs(convs, "VALID"), *self._dense(scope + "fc1/"), _RELU]

    def _conv_only(self, scope: str) -> list[Layer]:
        convs = self._present(_unnamed_scopes(scope + "convnet/Conv"))
        return self._nature_convs(convs, "SAME") if convs else []

    def _nature_convs(self, convs: list[str], padding: str) -> list[Layer]:
        kernels = [self.arrays[self._weight_and_bias(conv)[0]].shape[:2] for conv in convs]
        if kernels != _NATURE_KERNELS[: len(convs)]:
            self.obstacle = "its convolutions are not the default ones, so their strides are unknown"

        layers: list[Layer] = [_SCALE_PIXELS]
        strides = _NATURE_STRIDES[: len(convs)]
        for conv, stride in itertools.zip_longest(convs, strides):
            layers += [self._conv(conv, stride or 1, padding), _RELU]
        self._assume(f"the convolutions have strides {', '.join(map(str, strides))} and {padding} padding")
        return layers

    def _impala_cnn(self, scope: str) -> list[Layer]:
        """Each stage has five convolutions: one before its pooling, and two in each of two residual blocks."""
        scopes = self._present(_counted(scope + "layer_"))
        conv_scopes = scopes[:-1]
        if not conv_scopes or len(conv_scopes) % 5 != 0:
            return []
        layers: list[Layer] = [_SCALE_PIXELS]
        for start in range(0, len(conv_scopes), 5):
            convs = [self._conv(conv, 1, "SAME") for conv in conv_scopes[start : start + 5]]
            layers += [
                convs[0],
                MaxPool(size=(3, 3), strides=(2, 2), padding="SAME"),
                Residual((_RELU, convs[1], _RELU, convs[2])),
                Residual((_RELU, convs[3], _RELU, convs[4])),
            ]
        return [*layers, _RELU, *self._dense(scopes[-1]), _RELU]

    # Layers

    def _stack(self, scope: str, layer_name: str, default: str | None) -> list[Layer]:
        """Hidden layers and then a linear one, all under TensorFlow's default names."""
        scopes = self._present(_unnamed_scopes(scope + layer_name))
        if not scopes:
            return []
        return self._hidden_layers(scope, scopes[:-1], default) + self._dense(scopes[-1])

    def _hidden_layers(self, scope: str, hidden: list[str], default: str | None) -> list[Layer]:
        """``default`` is the activation if the user names none. None is for code that has relu written into it."""
        activation = _RELU
        if default is not None:
            activation = ACTIVATIONS[self._activation or default]
            if hidden and self._activation is None:
                self._assume(f"the activation is {default} (--activation)")

        norms = list(itertools.islice(_unnamed_scopes(scope + "LayerNorm"), len(hidden)))
        # If only some layers have a norm, nothing tells which, and the norms stay left over.
        all_have_norms = all(norm + "gamma" in self.arrays for norm in norms)
        layers: list[Layer] = []
        for dense, norm in zip(hidden, norms):
            layers += self._dense(dense)
            if all_have_norms and self._take(norm, "gamma", "beta"):
                layers.append(LayerNorm(norm))
            layers.append(activation)
        return layers

    def _running_moments(self, scope: str) -> list[Layer]:
        if not self._take(scope, "runningsum", "runningsumsq", "count"):
            return []
        self._moments_shape = self.arrays[scope + "runningsum"].shape
        self._assume("observations are standardised by the saved statistics and clipped to [-5, 5]")
        return [RunningMoments(scope), _CLIP]

    def _dense(self, scope: str) -> list[Layer]:
        if not self._has_layer(scope):
            return []
        self._take_layer(scope)
        return [Dense(scope)]

    def _conv(self, scope: str, stride: int, padding: str) -> Conv:
        self._take_layer(scope)
        self._takes_pixels = True
        return Conv(scope, (stride, stride), padding)

    # Bookkeeping

    def _weight_and_bias(self, scope: str) -> list[str]:
        """The names of the two, or an empty list if this scope lacks one."""
        for weight, bias in WEIGHT_AND_BIAS:
            if scope + weight in self.arrays and scope + bias in self.arrays:
                return [scope + weight, scope + bias]
        return []

    def _has_layer(self, scope: str) -> bool:
        return bool(self._weight_and_bias(scope))

    def _present(self, scopes: Iterable[str]) -> list[str]:
        """The scopes up to the first that holds no layer."""
        return list(itertools.takewhile(self._has_layer, scopes))

    def _take_layer(self, scope: str) -> None:
        weight, bias = self._weight_and_bias(scope)
        self._take("", weight, bias)
        self._note_weight(weight)

    def _note_weight(self, name: str) -> None:
        """The first weight meets the observation, and so tells something of its shape."""
        if not self._first_weight_shape:
            self._first_weight_shape = self.arrays[name].shape

    def _take(self, scope: str, *variables: str) -> bool:
        """Account for all of these variables, or for none if one is missing."""
        names = [scope + variable for variable in variables]
        if not all(name in self.arrays for name in names):
            return False
        for name in names:
            self.left_over.pop(name, None)
        return True

    def _assume(self, assumption: str) -> None:
        if assumption not in self.assumptions:
            self.assumptions.append(assumption)
