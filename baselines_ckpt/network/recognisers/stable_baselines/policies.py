"""The network that stable-baselines' policy classes would have built to get these variables."""

from __future__ import annotations

import re
from typing import Mapping

import numpy as np

from .... import spaces
from ....errors import CheckpointError
from ...description import heads, scopes, space_layers
from ...description.layers import ACTIVATIONS, Activation, Clip, Dense, Divide, Layers, RunningMoments, Standardise
from ...description.schema import Network, Observation
from ...errors import UnknownNetwork
from ..variables import NATURE_KERNELS, NATURE_STRIDES, TensorFlowVariables
from .settings import ACTOR_CRITICS, Settings

CONVOLUTIONS = ["c1/", "c2/", "c3/"]
_LSTM = "model/lstm1/"
_RELU = ACTIVATIONS["relu"]


class Reader:
    """Reads one policy. Each private method takes the variables of one part, and returns its layers."""

    def __init__(self, arrays: Mapping[str, np.ndarray], settings: Settings, activation: str | None) -> None:
        if settings.algorithm in ACTOR_CRITICS:
            scope, self._read = "model/", self._actor_critic
        elif settings.algorithm == "dqn":
            scope, self._read = "deepq/model/", self._dqn
        else:
            scope, self._read = "model/pi/", self._actor
        # The CNN's last layer gets a scope of its own, as that of an actor's second hidden layer is fc1 too.
        renamed = {re.sub(rf"^({scope}(.*/)?)fc1/([wb])$", r"\1cnn_fc1/\3", name): arrays[name] for name in arrays}
        otherwise = f"it is a stable-baselines {settings.full_algorithm} save, but not of a stock policy"
        self.variables = TensorFlowVariables(renamed, otherwise, unused=f"^(?!{scope})")
        self.assumptions: list[str] = []
        self._settings = settings
        self._given_activation = activation

    def network(self) -> Network:
        """Raises UnusableNetwork unless every variable of the policy has a place in it."""
        settings = self._settings
        if not settings.is_stock:
            self.assumptions.append(f"the policy class {settings.policy_class} uses its layers as the stock classes do")
        network = self._read()
        self.variables.check_none_left_over()
        return network

    # Whole policies

    def _actor_critic(self) -> Network:
        variables = self.variables
        cnn = self._cnn("model/")
        shared = self._input(scaled=bool(cnn)) + cnn
        first = variables.present(scopes.counted("model/shared_fc"))
        policy = variables.present(scopes.counted("model/pi_fc"))
        value = variables.present(scopes.counted("model/vf_fc"))

        lstm = variables.lstm(_LSTM, has_norms=_LSTM + "gx" in variables.saved)
        if not lstm:
            shared += self._hidden(first)
        elif not first and not value and self._come_before_lstm(policy):
            shared += self._hidden(policy) + lstm
            policy = []
        else:
            second = scopes.counted("model/shared_fc", start=len(first) + 1)  # the LSTM takes up a number
            shared += self._hidden(first) + lstm + self._hidden(variables.present(second))

        # Every policy has both critics, and an algorithm trains only one.
        critic, idle = ("model/q/", "model/vf/") if self._settings.algorithm == "acer" else ("model/vf/", "model/q/")
        variables.take_if_present(idle, "w", "b")
        return Network(
            observation=self._observation(),
            head=self._distribution(),
            shared=shared,
            policy=(*self._hidden(policy), variables.dense("model/pi/")),
            value=(*self._hidden(value), variables.dense(critic)),
            action_bounds=space_layers.bounds_of(self._settings.action_space),
        )

    def _come_before_lstm(self, policy: list[str]) -> bool:
        """With ``net_arch``, the layers named pi_fc follow the LSTM. Without, they feed it."""
        if not policy or self._settings.net_arch is not None:
            return False
        last = self.variables.weight_of(Dense(policy[-1]))
        return last.shape[-1:] == self.variables.saved[_LSTM + "wx"].shape[:1]

    def _distribution(self) -> heads.Head:
        if not isinstance(self._settings.action_space, spaces.Box):
            return space_layers.head_for_choices(self._settings.action_space)
        self.variables.take_if_present("model/pi/", "logstd")
        return heads.Gaussian("model/pi/logstd")

    def _dqn(self) -> Network:
        cnn = self._cnn("deepq/model/action_value/")
        is_dueling = self.variables.has_layer("deepq/model/state_value/fully_connected/")
        return Network(
            observation=self._observation(),
            head=heads.Dueling() if is_dueling else heads.QValues(),
            shared=self._input(scaled=bool(cnn)) + cnn,
            policy=self._dqn_stream("deepq/model/action_value/"),
            value=self._dqn_stream("deepq/model/state_value/") if is_dueling else None,
        )

    def _dqn_stream(self, scope: str) -> Layers:
        stem = scope + "fully_connected"
        *hidden, last = self.variables.present(scopes.unnamed(stem)) or [stem + "/"]
        return (*self._hidden(hidden, norms_in=scope), self.variables.dense(last))

    def _actor(self) -> Network:
        """That of ddpg, sac or td3. Their critics judge actions, and are not exported."""
        algorithm = self._settings.algorithm
        cnn = self._cnn("model/pi/")
        shared = self._input(scaled=bool(cnn))
        if algorithm == "ddpg":
            shared += self._ddpg_normalisation()
        policy = cnn + self._hidden(self.variables.present(scopes.counted("model/pi/fc")), norms_in="model/pi/")

        head: heads.Head = heads.Deterministic()
        if algorithm == "sac":
            head = heads.SquashedGaussian()
            policy += (self._mean_and_logstd(),)
        else:
            last = "model/pi/pi/" if algorithm == "ddpg" else "model/pi/dense/"
            policy += (self.variables.dense(last), ACTIVATIONS["tanh"])
        bounds = space_layers.bounds_of(self._settings.action_space)
        return Network(self._observation(), head, shared, policy, action_bounds=bounds, rescale_actions=True)

    def _ddpg_normalisation(self) -> Layers:
        layers: Layers = ()
        if "input/obs_rms/count" in self.variables.saved:
            layers += (RunningMoments("input/obs_rms/"),)
        elif self._settings.normalize_observations:
            self.assumptions.append(
                "observations need no normalising, though training did (early releases saved no statistics)"
            )
        low, high = self._settings.observation_range
        if np.isfinite([low, high]).any():
            layers += (Clip(low, high),)
        return layers

    # Spaces

    def _observation(self) -> Observation:
        space, goal_space = self._settings.observation_space, self._settings.goal_space
        if goal_space is not None:
            observation, goal = goal_space.parts["observation"], goal_space.parts["desired_goal"]
            return Observation.with_goal(spaces.flat_size(observation), spaces.flat_size(goal))
        return Observation(spaces.shape(space), space.dtype if isinstance(space, spaces.Box) else "int32")

    def _input(self, scaled: bool) -> Layers:
        space = self._settings.observation_space
        one_hot = space_layers.of_space(space)
        if one_hot is not None:
            return (one_hot,)
        # A CNN policy maps the bounds to 0 and 1.
        if not scaled or not isinstance(space, spaces.Box) or not space.is_bounded:
            return ()
        span = space.high - space.low
        if not span.any():
            return ()
        if not space.low.any() and span.min() == span.max():
            return (Divide(float(span.max())),)
        return (Standardise(self.variables.keep("input/bounds", mean=space.low.astype(np.float32), std=span)),)

    # Layers

    def _cnn(self, scope: str) -> Layers:
        kernels = []
        for name, array in self.variables.saved.items():
            if name.startswith(scope) and array.ndim == 4 and not name.endswith("/b"):
                kernels.append(array.shape[:2])
        if self._settings.has_own_cnn or (kernels and sorted(kernels) != sorted(NATURE_KERNELS)):
            raise UnknownNetwork(
                f"it is a stable-baselines {self._settings.full_algorithm} save, "
                "but its CNN is not nature_cnn, and the save does not tell what it computes"
            )
        if not kernels:
            return ()
        layers: Layers = ()
        for name, stride in zip(CONVOLUTIONS, NATURE_STRIDES):
            layers += (self.variables.conv(scope + name, stride, "VALID"), _RELU)
        return (*layers, self.variables.dense(scope + "cnn_fc1/"), _RELU)

    def _hidden(self, hidden: list[str], norms_in: str | None = None) -> Layers:
        return self.variables.hidden_layers(hidden, self._activation(), norms_in) if hidden else ()

    def _mean_and_logstd(self) -> Dense:
        """One layer that gives the outputs of sac's last two, which take the same input."""
        take_layer, joined = self.variables.take_layer, []
        for mean, logstd in zip(take_layer("model/pi/dense/"), take_layer("model/pi/dense_1/")):
            if mean.shape != logstd.shape or mean.ndim == 0:
                raise self.variables.refusal("its layers for the mean and the deviation do not match")
            joined.append(np.concatenate([mean, logstd], axis=-1))
        return self.variables.new_dense("model/pi/mean_and_logstd", *joined)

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
            raise UnknownNetwork(
                f"it is a stable-baselines {settings.full_algorithm} save whose activation is "
                f"{' or '.join(candidates)}; if it is one of {', '.join(ACTIVATIONS)}, name it with --activation"
            )
        self.assumptions.append(f"the activation is {candidates[0]} (--activation)")
        return ACTIVATIONS[candidates[0]]
