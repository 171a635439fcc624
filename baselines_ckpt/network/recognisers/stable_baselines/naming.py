"""Names for the bare list of arrays that stable-baselines saved before 2.6: those that later releases would give.

The list is in the order in which the variables were made. The acting network comes first. Of what follows it, only the
critics that training could go on with get names. Sizes are read from the shapes, since a policy class can hide them.
"""

from __future__ import annotations

from typing import Iterator, Sequence

import numpy as np

from ....checkpoint import Checkpoint
from ...description import space_layers
from ...description.layers import WEIGHT_AND_BIAS
from ...description.scopes import counted, unnamed
from ...errors import UnknownNetwork
from ..variables import LSTM_NORMS
from .policies import CONVOLUTIONS
from .settings import ACTOR_CRITICS, Depths, Settings

_MAX_HIDDEN_LAYERS = 40  # every way to divide them between the branches is tried

# In the order of the list. ddpg's critic takes the action at its second layer, which no other library's does.
_CRITICS = {"sac": ["vf", "qf1", "qf2"], "td3": ["qf1", "qf2"]}

# The variables of stable-baselines' own layers, of tf.layers' and of tf.contrib's.
_LINEAR, _DENSE, _FULLY_CONNECTED = WEIGHT_AND_BIAS


def named(weights: Checkpoint, settings: Settings) -> tuple[dict[str, np.ndarray], list[str]]:
    """The arrays by name, and what had to be assumed to name them."""
    if weights.named:
        return dict(weights), []
    namer = _Namer(list(weights.values()), settings)
    if settings.algorithm in ACTOR_CRITICS:
        namer.actor_critic()
    elif settings.algorithm == "dqn":
        namer.dqn()
    else:
        namer.actor()
    return namer.arrays, namer.assumptions


class _Namer:
    """Walks down the list. Each method names the arrays of one part, and leaves the position after them."""

    def __init__(self, listed: list[np.ndarray], settings: Settings) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.assumptions: list[str] = []
        self._listed = listed
        self._position = 0
        self._settings = settings
        self._outputs = space_layers.width(settings.action_space)

    def actor_critic(self) -> None:
        width = self._cnn("model/")
        hidden = self._count_hidden_layers()
        if self._at_lstm(2 * hidden):
            for number in range(hidden):
                self._take(f"model/shared_fc{number}/", _LINEAR)
            width = self._lstm()
            scopes = self._divide(self._count_hidden_layers(), width, before_lstm=hidden)
        else:
            scopes = self._divide(hidden, width, before_lstm=None)
        for scope in [*scopes, "vf/", "pi/"]:
            self._take("model/" + scope, _LINEAR)
        if self._at_logstd(0):
            self._take("model/pi/", ["logstd"])
        self._take("model/q/", _LINEAR)

    def dqn(self) -> None:
        self._take("deepq/", ["eps"])
        scope = "deepq/model/action_value/"
        has_cnn = len(self._shape(0)) == 4
        width = self._cnn(scope)
        depth = 0 if has_cnn else self._settings.depth
        self._fully_connected(scope, width, self._outputs, depth)

        # What follows is the stream of the state's value if the network is dueling, and else a copy of the network.
        if len(self._shape(0)) != 2:
            return
        start, names = self._position, dict(self.arrays)
        if self._fully_connected("deepq/model/state_value/", width, outputs=1, depth=None) != 1:
            self._position, self.arrays = start, names

    def actor(self) -> None:
        """That of ddpg, sac or td3."""
        settings = self._settings
        width = self._cnn("model/pi/")
        scopes = counted("model/pi/fc")
        depth = self._hidden_layers("model/pi/", scopes, _DENSE, width, self._outputs, settings.depth)
        self._take("model/pi/pi/" if settings.algorithm == "ddpg" else "model/pi/dense/", _DENSE)
        if settings.algorithm == "sac":
            self._take("model/pi/dense_1/", _DENSE)
        for critic in _CRITICS.get(settings.algorithm, []):
            if not self._at_plain_critic(depth):
                break
            for layer in [*(f"fc{number}" for number in range(depth)), critic]:
                self._take(f"model/values_fn/{critic}/{layer}/", _DENSE)

        # ddpg's statistics are near the end, those of observations first. Nothing else is float64.
        statistics = [array for array in self._listed if array.dtype == np.float64]
        if settings.normalize_observations:
            for name, array in zip(["runningsum", "runningsumsq", "count"], statistics):
                self.arrays["input/obs_rms/" + name] = array

    # Layers

    def _cnn(self, scope: str) -> int:
        """Name the CNN if there is one, and return the width of what the next layer gets."""
        if len(self._shape(0)) != 4:
            return space_layers.width(self._settings.observation_space)
        for convolution in CONVOLUTIONS:
            self._take(scope + convolution, _LINEAR)
        return self._take(scope + "fc1/", _LINEAR)

    def _lstm(self) -> int:
        size = self._shape(1)[0]
        self._take("model/lstm1/", ["wx", "wh", "b"])
        if len(self._shape(0)) == 1:
            self._take("model/lstm1/", LSTM_NORMS)
        return size

    def _fully_connected(self, scope: str, inputs: int, outputs: int, depth: int | None) -> int:
        """One of dqn's streams. Returns the width of its last layer."""
        count = self._hidden_layers(scope, unnamed(scope + "fully_connected"), _FULLY_CONNECTED, inputs, outputs, depth)
        return self._take(scope + ("fully_connected/" if count == 0 else f"fully_connected_{count}/"), _FULLY_CONNECTED)

    def _hidden_layers(
        self, scope: str, scopes: Iterator[str], variables: Sequence[str], inputs: int, outputs: int, depth: int | None
    ) -> int:
        """Layers with or without layer norm, up to the one that gives the outputs. Returns how many there are."""
        norms = unnamed(scope + "LayerNorm")
        count = 0
        while count != depth and (depth is not None or not self._at_last_layer(inputs, outputs)):
            self._take(next(scopes), variables)
            if len(self._shape(0)) == 1:
                self._take(next(norms), ["beta", "gamma"])
            count += 1
        return count

    def _at_last_layer(self, inputs: int, outputs: int) -> bool:
        width, following = self._shape(0)[-1:], self._shape(2)
        if len(following) == 1:  # a norm, which only hidden layers have
            return False
        if len(following) != 2 or following[:1] != width:
            return True
        # The next layer could take this one's outputs, but the first layer of another network can look the same.
        return width == (outputs,) and inputs == outputs

    def _at_plain_critic(self, depth: int) -> bool:
        """Whether dense layers come next, as many as the actor has, that end in one number."""
        kernels = [self._shape(2 * layer) for layer in range(depth + 1)]
        return all(len(kernel) == 2 for kernel in kernels) and self._shape(2 * depth + 1) == (1,)

    # The hidden layers of an actor-critic

    def _count_hidden_layers(self) -> int:
        for count in range(_MAX_HIDDEN_LAYERS + 1):
            if self._at_outputs(2 * count) or self._at_lstm(2 * count):
                return count
        raise self._misfit()

    def _at_outputs(self, offset: int) -> bool:
        """Whether the layers vf, pi and q come next."""
        outputs = (self._outputs,)
        q_offset = offset + (5 if self._at_logstd(offset + 4) else 4)
        biases = [self._shape(offset + 1), self._shape(offset + 3), self._shape(q_offset + 1)]
        return biases == [(1,), outputs, outputs]

    def _at_logstd(self, offset: int) -> bool:
        return self._shape(offset) == (1, self._outputs) and len(self._shape(offset + 1)) == 2

    def _at_lstm(self, offset: int) -> bool:
        wx, wh = self._shape(offset), self._shape(offset + 1)
        return len(wx) == len(wh) == 2 and wx[1] == wh[1] == 4 * wh[0]

    def _divide(self, count: int, width: int, before_lstm: int | None) -> list[str]:
        """The scopes of the next hidden layers, each of which is shared, the policy's or the value's."""
        net_arch = self._settings.net_arch
        if net_arch is not None:
            candidates = [net_arch._replace(shared=net_arch.shared - (before_lstm or 0))]
        else:
            candidates = _divisions(count)

        fitting = []
        for depths in candidates:
            scopes = _scopes(depths, before_lstm)
            if len(scopes) == count and self._fits(scopes, width):
                fitting.append((depths, scopes))
        if not fitting:
            raise self._misfit()
        depths, scopes = fitting[0]
        if len(fitting) > 1 and self._settings.depth is None:
            self.assumptions.append(
                f"its hidden layers are {depths.shared} shared, {depths.policy} for the policy "
                f"and {depths.value} for the value"
            )
        return scopes

    def _fits(self, scopes: list[str], width: int) -> bool:
        """Whether each layer, as far as the output layers, would get as many numbers as it takes."""
        given: dict[str, tuple[int, ...]] = {"pi": (width,), "vf": (width,)}
        for number, scope in enumerate([*scopes, "vf/", "pi/"]):
            shape = self._shape(2 * number)
            branches = list(given) if scope.startswith("shared") else [scope[:2]]
            for branch in branches:
                if shape[:1] != given[branch]:
                    return False
                given[branch] = shape[1:]
        return True

    # The list

    def _shape(self, offset: int) -> tuple[int, ...]:
        """That of an array further down the list. Past the end it is empty."""
        position = self._position + offset
        return self._listed[position].shape if position < len(self._listed) else ()

    def _take(self, scope: str, variables: Sequence[str]) -> int:
        """Name the next arrays, and return the size of the last."""
        arrays = self._listed[self._position : self._position + len(variables)]
        if len(arrays) < len(variables):
            raise self._misfit()
        for variable, array in zip(variables, arrays):
            self.arrays[scope + variable] = array
        self._position += len(variables)
        return arrays[-1].size

    def _misfit(self) -> UnknownNetwork:
        return UnknownNetwork(
            f"it is a stable-baselines {self._settings.full_algorithm} save, but its list of arrays fits "
            "none of that library's policies"
        )


def _divisions(count: int) -> list[Depths]:
    """Every way to divide the layers, the likeliest first: equally deep branches, with as little shared as may be."""
    divisions = []
    for shared in range(count + 1):
        for policy in range(count - shared + 1):
            divisions.append(Depths(shared, policy, count - shared - policy))
    return sorted(divisions, key=lambda depths: (abs(depths.policy - depths.value), depths.shared))


def _scopes(depths: Depths, before_lstm: int | None) -> list[str]:
    """In the order of the list. ``before_lstm`` counts the layers before the LSTM, if there is one."""
    first = 0 if before_lstm is None else before_lstm + 1  # the LSTM takes up a number
    shared = [f"shared_fc{first + number}/" for number in range(depths.shared)]
    branches = [f"pi_fc{number}/" for number in range(depths.policy)]
    branches += [f"vf_fc{number}/" for number in range(depths.value)]
    if before_lstm is None:  # the two branches take turns
        branches.sort(key=lambda scope: int(scope[len("pi_fc") : -1]))
    return shared + branches
