"""The description that both back ends translate: layers with their float32 weights, all shapes checked.

Kernels and images are already channels first here, as ONNX and torch want them.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np


class Dense(NamedTuple):
    name: str
    weight: np.ndarray  # [outputs, inputs]
    bias: np.ndarray | None


class Conv(NamedTuple):
    name: str
    weight: np.ndarray  # [outputs, inputs, height, width]
    bias: np.ndarray
    strides: tuple[int, ...]
    pads: tuple[int, ...]  # top, left, bottom, right


class MaxPool(NamedTuple):
    size: tuple[int, ...]
    strides: tuple[int, ...]
    pads: tuple[int, ...]


class LayerNorm(NamedTuple):
    name: str
    weight: np.ndarray
    bias: np.ndarray
    epsilon: float


class Activation(NamedTuple):
    function: str
    slope: float | None = None


class Arithmetic(NamedTuple):
    """An operation with a constant, which training leaves alone."""

    operation: str  # "sub", "div" or "mul"
    name: str
    operand: np.ndarray


class Clip(NamedTuple):
    low: float
    high: float


class OneHot(NamedTuple):
    depth: int


class MoveChannels(NamedTuple):
    first: bool


class Flatten(NamedTuple):
    rank: int  # of one example


class Residual(NamedTuple):
    layers: Sequence[Any]


class Lstm(NamedTuple):
    """Its gates are the sum of two projections, in the order input, forget, output, candidate.

    The state is the cell followed by the hidden units. Both are zeroed first where the mask is 1.
    """

    name: str
    size: int
    from_input: Sequence[Any]
    from_hidden: Sequence[Any]
    from_cell: Sequence[Any]  # empty unless the LSTM has layer norm


class Network(NamedTuple):
    obs_shape: tuple[int, ...]
    obs_dtype: str
    state_size: int  # 0 unless it is recurrent
    shared: Sequence[Any]
    policy: Sequence[Any]
    value: Sequence[Any] | None
    head: str  # as in the facts, or "acer": categorical, with a critic that has a value for each action
    logstd: np.ndarray | None
    width: int  # of the policy branch's output
    assumptions: Sequence[str]

    @property
    def outputs(self) -> list[str]:
        particular = {
            "categorical": ["logits", "value"],
            "acer": ["logits", "q", "value"],
            "gaussian": ["mean", "logstd", "value"],
            "q": ["q"],
            "dueling": ["q"],
            "deterministic": [],
        }[self.head]
        names = ["action", *particular, *(["next_state"] if self.state_size else [])]
        return [name for name in names if name != "value" or self.value is not None]
