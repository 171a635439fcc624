"""One of RLlib's models as layers, and the means to build it out of saved variables."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass
from typing import Iterable, Mapping

import numpy as np

from ...errors import UnusableNetwork
from ...layers import Conv, Dense, LayerNorm, Layers, Lstm, Pair

USE_RLLIB = "load it into a running RLlib with baselines_ckpt.load, and play or export it there"
_MAX_LISTED = 5


class Output(enum.Enum):
    """What a model's policy branch computes."""

    DISTRIBUTION = enum.auto()  # logits, or the parameters of a Gaussian
    SAC_DISTRIBUTION = enum.auto()
    Q_VALUES = enum.auto()  # or the advantages, if there is a value branch


@dataclass(frozen=True)
class Model:
    output: Output
    shared: Layers
    policy: Layers
    value: Layers | None = None
    free_logstd: np.ndarray | None = None
    logstd_limit: float | None = None  # the new API stack clips the log of the deviation to within this of 0
    is_module: bool = False


class Variables:
    """Hands out a save's arrays, and collects them again under the names and in the layouts that layers ask for."""

    def __init__(self, saved: Mapping[str, np.ndarray]) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._saved = saved
        self._taken: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._saved

    def names(self) -> Iterable[str]:
        return self._saved.keys()

    def numbered(self, before: str, after: str) -> list[str]:
        """For each name that is ``before``, a number and ``after``, the first two of these, in the numbers' order."""
        pattern = re.compile(rf"({re.escape(before)}(\d{{1,9}})){re.escape(after)}")
        by_number = {}
        for name in self._saved:
            found = pattern.match(name)
            if found:
                by_number[int(found[2])] = found[1]
        return [by_number[number] for number in sorted(by_number)]

    def rank(self, name: str) -> int | None:
        return self._saved[name].ndim if name in self._saved else None

    def take(self, name: str, rank: int) -> np.ndarray:
        if self.rank(name) != rank or self._saved[name].size == 0:
            raise UnusableNetwork(f"it is none of RLlib's default models, which would have {name}; {USE_RLLIB}")
        self._taken.add(name)
        return self._saved[name]

    def check_all_taken(self, but: re.Pattern[str]) -> None:
        """A variable with no place shows that the model computes something else than the default one."""
        left = [name for name in self._saved if name not in self._taken and not but.search(name)]
        if left:
            listed = ", ".join(left[:_MAX_LISTED]) + (" and more" if len(left) > _MAX_LISTED else "")
            raise UnusableNetwork(f"it is none of RLlib's default models, which have no {listed}; {USE_RLLIB}")

    def keep(self, scope: str, **arrays: np.ndarray) -> str:
        """Store a layer's arrays, and return the scope to give that layer."""
        for name, array in arrays.items():
            self.arrays[f"{scope}/{name}"] = array
        return f"{scope}/"

    def dense(self, scope: str, weight: np.ndarray, bias: np.ndarray) -> Dense:
        return Dense(self.keep(scope, w=weight, b=bias))

    def conv(self, scope: str, kernel: np.ndarray, bias: np.ndarray, strides: Pair, padding: str) -> Conv:
        return Conv(self.keep(scope, w=kernel, b=bias), strides, padding)

    def lstm(self, scope: str, from_input: np.ndarray, from_hidden: np.ndarray, bias: np.ndarray) -> Lstm:
        """From the order of gates that Keras and torch share: input, forget, candidate, output."""
        if not from_input.shape[1] == from_hidden.shape[1] == len(bias) == 4 * len(from_hidden):
            raise UnusableNetwork(f"the variables of {scope} do not fit each other")
        order = np.arange(len(bias)).reshape(4, -1)[[0, 1, 3, 2]].ravel()
        return Lstm(self.keep(scope, wx=from_input[:, order], wh=from_hidden[:, order], b=bias[order]))

    # torch's layers, whose layouts are the transposes of TensorFlow's

    def torch_linear(self, scope: str) -> Dense:
        return self.dense(scope, self.take(f"{scope}.weight", 2).T, self.take(f"{scope}.bias", 1))

    def torch_conv(self, scope: str, strides: Pair, padding: str) -> Conv:
        kernel = self.take(f"{scope}.weight", 4).transpose(2, 3, 1, 0)
        if padding == "SAME" and (kernel.shape[0] < strides[0] or kernel.shape[1] < strides[1]):
            # RLlib's padding for torch can then be negative, and crop the image.
            raise UnusableNetwork(f"the strides of {scope} are longer than its kernel; {USE_RLLIB}")
        return self.conv(scope, kernel, self.take(f"{scope}.bias", 1), strides, padding)

    def torch_layer_norm(self, scope: str, epsilon: float) -> LayerNorm:
        gamma, beta = self.take(f"{scope}.weight", 1), self.take(f"{scope}.bias", 1)
        return LayerNorm(self.keep(scope, gamma=gamma, beta=beta), epsilon)

    def torch_lstm(self, scope: str) -> Lstm:
        biases = self.take(f"{scope}.bias_ih_l0", 1), self.take(f"{scope}.bias_hh_l0", 1)
        if len(biases[0]) != len(biases[1]):
            raise UnusableNetwork(f"the variables of {scope} do not fit each other")
        from_input, from_hidden = self.take(f"{scope}.weight_ih_l0", 2).T, self.take(f"{scope}.weight_hh_l0", 2).T
        return self.lstm(scope, from_input, from_hidden, biases[0] + biases[1])

    def weight_of(self, layer: Dense | Conv | Lstm) -> np.ndarray:
        return self.arrays[layer.scope + ("wx" if isinstance(layer, Lstm) else "w")]
