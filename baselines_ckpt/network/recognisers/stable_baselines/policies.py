"""The network that stable-baselines' policy classes would have built to get these variables."""

from __future__ import annotations

import itertools
from typing import Iterable, Iterator, Mapping

import numpy as np

from .... import spaces
from ....errors import CheckpointError, abridged, printable
from ... import encoding, heads
from ...errors import UnusableNetwork
from ...layers import (
    ACTIVATIONS,
    WEIGHT_AND_BIAS,
    Activation,
    Clip,
    Conv,
    Dense,
    Divide,
    Layer,
    LayerNorm,
    LayerNormLstm,
    Lstm,
    RunningMoments,
    Standardise,
)
from ...schema import ActionBounds, Network, Observation
from .settings import ACTOR_CRITICS, Settings

TO_USE_ELSEWHERE = "docs/stable-baselines.md shows how to convert a custom policy with tf2onnx"

#: Those of ``nature_cnn``.
CONVOLUTIONS = [Conv("c1/", (4, 4), "VALID"), Conv("c2/", (2, 2), "VALID"), Conv("c3/", (1, 1), "VALID")]
_KERNELS = [(8, 8), (4, 4), (3, 3)]
LSTM_NORMS = ("gx", "bx", "gh", "bh", "gc", "bc")

_RELU = ACTIVATIONS["relu"]


def numbered(default_name: str) -> Iterator[str]:
    """The scopes that TensorFlow gives to layers that have no name of their own: dense/, dense_1/ and so on."""
    yield f"{default_name}/"
    yield from _counted(f"{default_name}_", start=1)


def _counted(prefix: str, start: int = 0) -> Iterator[str]:
    for number in itertools.count(start):
        yield f"{prefix}{number}/"


class Reader:
    """Reads one policy. Each private method returns the layers of one part, and notes which variables they use.

    Attributes:
        arrays: those given, and any that the network needs in another form.
        name: the kind of network, in the words of Baselines' ``--network``.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray], settings: Settings, activation: str | None) -> None:
        self.arrays = dict(arrays)
        self.assumptions: list[str] = []
        self.name = "mlp"
        self._settings = settings
        self._given_activation = activation
        self._used: set[str] = set()

    def network(self) -> Network:
        """Raises UnusableNetwork unless every variable of the policy has a place in it."""
        settings = self._settings
        if not settings.is_stock:
            self._assume(f"the policy class {settings.policy_class} uses its layers as the stock classes do")
        if settings.algorithm in ACTOR_CRITICS:
            scope, network = "model/", self._actor_critic()
        elif settings.algorithm == "dqn":
            scope, network = "deepq/model/", self._dqn()
        else:
            scope, network = "model/pi/", self._actor()
        self._check_all_used(scope)
        return network

    # Whole policies

    def _actor_critic(self) -> Network:
        cnn = self._cnn("model/")
        shared = self._input(scaled=bool(cnn)) + cnn
        first = self._present(_counted("model/shared_fc"))
        policy = self._present(_counted("model/pi_fc"))
        value = self._present(_counted("model/vf_fc"))

        if "model/lstm1/wx" not in self.arrays:
            shared += self._hidden(first)
        elif not first and not value and self._come_before_lstm(policy):
            shared += [*self._hidden(policy), self._lstm()]
            policy = []
        else:
            second = self._present(_counted("model/shared_fc", start=len(first) + 1))  # the LSTM takes up a number
            shared += [*self._hidden(first), self._lstm(), *self._hidden(second)]

        # Every policy has both critics, and an algorithm trains only one.
        critic, idle = ("model/q/", "model/vf/") if self._settings.algorithm == "acer" else ("model/vf/", "model/q/")
        self._used.update(self._weight_and_bias(idle))
        return Network(
            observation=self._observation(),
            head=self._distribution(),
            shared=tuple(shared),
            policy=(*self._hidden(policy), self._dense("model/pi/")),
            value=(*self._hidden(value), self._dense(critic)),
            action_bounds=self._action_bounds(),
        )

    def _come_before_lstm(self, policy: list[str]) -> bool:
        """With ``net_arch``, the layers named pi_fc follow the LSTM. Without, they feed it."""
        if not policy or self._settings.net_arch is not None:
            return False
        last = self._weight(policy[-1])
        return last.shape[-1:] == self.arrays["model/lstm1/wx"].shape[:1]

    def _distribution(self) -> heads.Head:
        space = self._settings.action_space
        if isinstance(space, spaces.Box):
            self._used.add("model/pi/logstd")
            return heads.Gaussian("model/pi/logstd")
        if isinstance(space, spaces.MultiDiscrete):
            return heads.MultiCategorical(space.sizes)
        return heads.Bernoulli() if isinstance(space, spaces.MultiBinary) else heads.Categorical()

    def _dqn(self) -> Network:
        cnn = self._cnn("deepq/model/action_value/")
        is_dueling = bool(self._weight_and_bias("deepq/model/state_value/fully_connected/"))
        return Network(
            observation=self._observation(),
            head=heads.Dueling() if is_dueling else heads.QValues(),
            shared=(*self._input(scaled=bool(cnn)), *cnn),
            policy=self._dqn_stream("deepq/model/action_value/"),
            value=self._dqn_stream("deepq/model/state_value/") if is_dueling else None,
        )

    def _dqn_stream(self, scope: str) -> tuple[Layer, ...]:
        *hidden, last = self._present(numbered(scope + "fully_connected")) or [scope + "fully_connected/"]
        return (*self._hidden(hidden, norms_in=scope), self._dense(last))

    def _actor(self) -> Network:
        """That of ddpg, sac or td3. Their critics judge actions, and are not exported."""
        algorithm = self._settings.algorithm
        cnn = self._cnn("model/pi/")
        shared = self._input(scaled=bool(cnn))
        if algorithm == "ddpg":
            shared += self._ddpg_normalisation()
        # The CNN's last layer is fc1 too, and shares that scope with the second hidden layer.
        hidden = list(itertools.takewhile(lambda scope: scope + "kernel" in self.arrays, _counted("model/pi/fc")))
        policy = cnn + self._hidden(hidden, norms_in="model/pi/")

        head: heads.Head = heads.Deterministic()
        if algorithm == "sac":
            head = heads.SquashedGaussian()
            policy.append(self._joined("model/pi/dense/", "model/pi/dense_1/", "model/pi/mean_and_logstd/"))
        else:
            policy += [self._dense("model/pi/pi/" if algorithm == "ddpg" else "model/pi/dense/"), ACTIVATIONS["tanh"]]
        return Network(
            observation=self._observation(),
            head=head,
            shared=tuple(shared),
            policy=tuple(policy),
            action_bounds=self._action_bounds(),
            rescale_actions=True,
        )

    def _ddpg_normalisation(self) -> list[Layer]:
        layers: list[Layer] = []
        if "input/obs_rms/count" in self.arrays:
            layers.append(RunningMoments("input/obs_rms/"))
        elif self._settings.normalize_observations:
            self._assume("observations need no normalising, though training did (early releases saved no statistics)")
        low, high = self._settings.observation_range
        if np.isfinite([low, high]).any():
            layers.append(Clip(low, high))
        return layers

    # Spaces

    def _observation(self) -> Observation:
        space, goal_space = self._settings.observation_space, self._settings.goal_space
        if goal_space is not None:
            observation, goal = goal_space.parts["observation"], goal_space.parts["desired_goal"]
            return Observation.with_goal(spaces.flat_size(observation), spaces.flat_size(goal))
        return Observation(spaces.shape(space), space.dtype if isinstance(space, spaces.Box) else "int32")

    def _input(self, scaled: bool) -> list[Layer]:
        space = self._settings.observation_space
        one_hot = encoding.of_space(space)
        if one_hot is not None:
            return [one_hot]
        # A CNN policy maps the bounds to 0 and 1.
        if not scaled or not isinstance(space, spaces.Box) or not space.is_bounded:
            return []
        span = space.high - space.low
        if not span.any():
            return []
        if not space.low.any() and span.min() == span.max():
            return [Divide(float(span.max()))]
        self.arrays.update({"input/bounds/mean": space.low.astype(np.float32), "input/bounds/std": span})
        return [Standardise("input/bounds/")]

    def _action_bounds(self) -> ActionBounds | None:
        space = self._settings.action_space
        if isinstance(space, spaces.Box) and space.is_bounded:
            return ActionBounds.from_arrays(space.low, space.high)
        return None

    # Layers

    def _cnn(self, scope: str) -> list[Layer]:
        kernels = [array.shape[:2] for name, array in self.arrays.items() if _is_kernel(name, array, scope)]
        if self._settings.has_own_cnn or (kernels and sorted(kernels) != sorted(_KERNELS)):
            raise self._refusal("its CNN is not nature_cnn, and the save does not tell what it computes")
        if not kernels:
            return []

        self.name = "cnn"
        layers: list[Layer] = []
        for convolution in CONVOLUTIONS:
            self._use_layer(scope + convolution.scope)
            layers += [Conv(scope + convolution.scope, convolution.strides, convolution.padding), _RELU]
        # It gets a scope of its own, as that of an actor's second hidden layer is fc1 too.
        for variable in ("w", "b"):
            name = f"{scope}fc1/{variable}"
            if name in self.arrays:
                self.arrays[f"{scope}cnn_fc1/{variable}"] = self.arrays.pop(name)
        return [*layers, self._dense(scope + "cnn_fc1/"), _RELU]

    def _lstm(self) -> Layer:
        scope = "model/lstm1/"
        self._used.update(scope + variable for variable in ("wx", "wh", "b", *LSTM_NORMS))
        layer = LayerNormLstm(scope) if scope + "gx" in self.arrays else Lstm(scope)
        self.name += "_" + layer.kind
        return layer

    def _hidden(self, scopes: list[str], norms_in: str | None = None) -> list[Layer]:
        norms = [] if norms_in is None else list(itertools.islice(numbered(norms_in + "LayerNorm"), len(scopes)))
        # If only some layers have a norm, nothing tells which, and the norms stay left over.
        have_norms = bool(norms) and all(norm + "gamma" in self.arrays for norm in norms)
        layers: list[Layer] = []
        for number, scope in enumerate(scopes):
            layers.append(self._dense(scope))
            if have_norms:
                self._used.update([norms[number] + "gamma", norms[number] + "beta"])
                layers.append(LayerNorm(norms[number]))
            layers.append(self._activation())
        return layers

    def _dense(self, scope: str) -> Dense:
        self._use_layer(scope)
        return Dense(scope)

    def _joined(self, first: str, second: str, scope: str) -> Dense:
        """One layer that gives the outputs of two that take the same input."""
        for variable, one, other in zip(("w", "b"), self._use_layer(first), self._use_layer(second)):
            if self.arrays[one].shape != self.arrays[other].shape or self.arrays[one].ndim == 0:
                raise self._refusal(f"{one} and {other} do not match")
            self.arrays[scope + variable] = np.concatenate([self.arrays[one], self.arrays[other]], axis=-1)
        return self._dense(scope)

    def _activation(self) -> Activation:
        settings, given = self._settings, self._given_activation
        default = "tanh" if settings.algorithm in ACTOR_CRITICS else "relu"
        recorded = settings.act_fun
        if recorded is None and settings.is_stock:
            recorded = ACTIVATIONS[default]
        if isinstance(recorded, Activation):
            if given not in (None, recorded.function):
                raise CheckpointError(f"the save records the activation {recorded.function}; leave --activation out")
            return recorded
        if given is not None:
            return ACTIVATIONS[given]

        candidates = [recorded] if recorded else list(settings.mentioned_activations) or [default]
        if len(candidates) > 1 or candidates[0] not in ACTIVATIONS:
            raise UnusableNetwork(
                f"it is a stable-baselines {settings.full_algorithm} save whose activation is "
                f"{' or '.join(candidates)}; if it is one of {', '.join(ACTIVATIONS)}, name it with --activation, "
                f"and otherwise {TO_USE_ELSEWHERE}"
            )
        self._assume(f"the activation is {candidates[0]} (--activation)")
        return ACTIVATIONS[candidates[0]]

    # Bookkeeping

    def _weight_and_bias(self, scope: str) -> list[str]:
        """The names of the two, or an empty list if this scope lacks one."""
        for weight, bias in WEIGHT_AND_BIAS:
            if scope + weight in self.arrays and scope + bias in self.arrays:
                return [scope + weight, scope + bias]
        return []

    def _weight(self, scope: str) -> np.ndarray:
        return self.arrays[self._weight_and_bias(scope)[0]]

    def _present(self, scopes: Iterable[str]) -> list[str]:
        """The scopes up to the first that holds no layer."""
        return list(itertools.takewhile(self._weight_and_bias, scopes))

    def _use_layer(self, scope: str) -> list[str]:
        names = self._weight_and_bias(scope)
        if not names:
            raise self._refusal(f"it has no layer {scope.rstrip('/')}")
        self._used.update(names)
        return names

    def _check_all_used(self, scope: str) -> None:
        left_over = [printable(name) for name in self.arrays if name.startswith(scope) and name not in self._used]
        if left_over:
            raise self._refusal(f"these variables have no place in a stock policy: {abridged(left_over, 20)}")

    def _refusal(self, reason: str) -> UnusableNetwork:
        algorithm = self._settings.full_algorithm
        return UnusableNetwork(f"it is a stable-baselines {algorithm} save, but {reason}; {TO_USE_ELSEWHERE}")

    def _assume(self, assumption: str) -> None:
        if assumption not in self.assumptions:
            self.assumptions.append(assumption)


def _is_kernel(name: str, array: np.ndarray, scope: str) -> bool:
    return name.startswith(scope) and array.ndim == 4 and not name.endswith("/b")
