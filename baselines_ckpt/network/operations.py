"""What back ends translate: a network's layers as simple operations with float32 weights, all shapes checked.

Kernels and images are channels first here, as ONNX and torch want them.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence, Union

import numpy as np

from .heads import Head, Port
from .layers import Activation, Clip, MultiOneHot, OneHot, Pair
from .schema import Network
from .spaces import Space


@dataclass(frozen=True)
class Dense:
    name: str
    weight: np.ndarray  # [outputs, inputs]
    bias: np.ndarray | None


@dataclass(frozen=True)
class Conv:
    name: str
    weight: np.ndarray  # [outputs, inputs, height, width]
    bias: np.ndarray
    strides: Pair
    pads: tuple[int, ...]  # top, left, bottom, right


@dataclass(frozen=True)
class MaxPool:
    size: Pair
    strides: Pair
    pads: tuple[int, ...]


@dataclass(frozen=True)
class LayerNorm:
    name: str
    weight: np.ndarray
    bias: np.ndarray
    epsilon: float


@dataclass(frozen=True)
class Arithmetic:
    """An operation with a constant, which training leaves alone."""

    operator: str  # "add", "sub", "mul", "div", "matmul", "minimum" or "maximum"
    name: str
    operand: np.ndarray


@dataclass(frozen=True)
class Expectation:
    support: np.ndarray  # the value of each atom


@dataclass(frozen=True)
class MoveChannels:
    first: bool


@dataclass(frozen=True)
class Flatten:
    rank: int  # of one example


@dataclass(frozen=True)
class Residual:
    operations: Sequence[Operation]


@dataclass(frozen=True)
class LstmNorms:
    input: LayerNorm
    hidden: LayerNorm
    cell: LayerNorm


@dataclass(frozen=True)
class Lstm:
    """Its gates are the sum of two projections, in the order input, forget, output, candidate.

    The state is the cell followed by the hidden units. Both are zeroed first where the mask is 1.
    """

    name: str
    size: int
    from_input: Dense
    from_hidden: Dense
    norms: LstmNorms | None


# Activation, Clip, OneHot and MultiOneHot are layers that serve as they stand.
# Each back end has a case for each of these, and mypy fails where one is missing.
Operation = Union[
    Dense,
    Conv,
    MaxPool,
    LayerNorm,
    Activation,
    Arithmetic,
    Clip,
    OneHot,
    MultiOneHot,
    Expectation,
    MoveChannels,
    Flatten,
    Residual,
    Lstm,
]


@dataclass(frozen=True)
class Policy:
    """A network joined to its weights: all that a back end gets."""

    obs_shape: tuple[int, ...]
    obs_dtype: str
    state_size: int  # 0 unless it is recurrent
    shared: Sequence[Operation]
    policy: Sequence[Operation]
    value: Sequence[Operation] | None
    head: Head
    logstd: np.ndarray | None
    #: What turns the mean of a continuous head into the action.
    to_action: Sequence[Operation]
    width: int  # of the policy branch's output
    #: What this was assembled from, for a back end that wants TensorFlow's layouts or the variables' names.
    network: Network
    arrays: Mapping[str, np.ndarray]
    #: Clauses that follow "assuming that".
    assumptions: tuple[str, ...] = ()
    algorithm: str | None = None
    #: The env's spaces, if the user has named one.
    observation_space: Space | None = None
    action_space: Space | None = None
    #: Those that the save records, under Baselines' names.
    hyperparameters: Mapping[str, float] = field(default_factory=dict)

    @property
    def observation_inputs(self) -> list[Port]:
        """Either "obs", or the parts of a dict under their keys."""
        parts = [Port(name, "float32", (size,)) for name, size in self.network.observation.parts]
        return parts or [Port("obs", self.obs_dtype, self.obs_shape)]

    @property
    def inputs(self) -> list[Port]:
        ports = self.observation_inputs
        if self.state_size:
            ports += [Port("state", "float32", (self.state_size,)), Port("mask", "float32", ())]
        return ports

    @property
    def outputs(self) -> list[Port]:
        ports = self.head.outputs(self.width)
        if self.value is None:
            ports = [port for port in ports if port.name != "value"]
        if self.state_size:
            ports.append(Port("next_state", "float32", (self.state_size,)))
        return ports
