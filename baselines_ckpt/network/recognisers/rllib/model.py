"""One of RLlib's models as layers."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass

import numpy as np

from ...description.layers import Conv, Layers, Pair
from ...errors import UnknownNetwork
from ..variables import TorchVariables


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


class Variables(TorchVariables):
    """Those of any of RLlib's models. ``tf_models`` reads Keras' layers from them by itself."""

    def numbered(self, before: str, after: str) -> list[str]:
        """For each name that is ``before``, a number and ``after``, the first two of these, in the numbers' order."""
        matches = self.matches(rf"(?s)({re.escape(before)}(\d{{1,9}})){re.escape(after)}.*")
        by_number = {int(found[2]): found[1] for found in matches}
        return [by_number[number] for number in sorted(by_number)]

    def conv(self, name: str, strides: Pair, padding: str) -> Conv:
        conv = super().conv(name, strides, padding)
        height, width = self.weight_of(conv).shape[:2]
        if padding == "SAME" and (height < strides[0] or width < strides[1]):
            # RLlib's padding for torch can then be negative, and crop the image.
            raise UnknownNetwork(f"the strides of {name} are longer than its kernel")
        return conv
