"""Heads: what the outputs of a network's two branches mean, and so what an exported policy returns.

Saves store a head's ``kind`` under "head", and each of its fields under the field's name.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from .layers import Counts


class Port(NamedTuple):
    """An input or an output of an exported policy."""

    name: str
    dtype: str
    shape: tuple[int, ...]  # without the batch


_CHOICE = Port("action", "int64", ())
_VALUE = Port("value", "float32", ())


def _vector(name: str, width: int) -> Port:
    return Port(name, "float32", (width,))


def _gaussian(width: int) -> list[Port]:
    return [_vector("action", width), _vector("mean", width), _vector("logstd", width), _VALUE]


@dataclass(frozen=True)
class Head:
    kind: ClassVar[str]

    def outputs(self, width: int) -> list[Port]:
        """The outputs for a policy branch of this width. A network with no value branch leaves "value" out."""
        raise NotImplementedError


@dataclass(frozen=True)
class Categorical(Head):
    """The policy branch gives logits."""

    kind = "categorical"

    def outputs(self, width: int) -> list[Port]:
        return [_CHOICE, _vector("logits", width), _VALUE]


@dataclass(frozen=True)
class CategoricalWithQ(Head):
    """The value branch gives a value for each action, as acer's does.

    Only the weights show that, so this head is described as Categorical until it is assembled.
    """

    kind = "acer"

    def outputs(self, width: int) -> list[Port]:
        return [_CHOICE, _vector("logits", width), _vector("q", width), _VALUE]


@dataclass(frozen=True)
class MultiCategorical(Head):
    """The policy branch gives the logits of several choices, one after the other."""

    kind = "multi_categorical"
    sizes: Counts

    def outputs(self, width: int) -> list[Port]:
        return [Port("action", "int64", (len(self.sizes),)), _vector("logits", width), _VALUE]


@dataclass(frozen=True)
class Bernoulli(Head):
    """The policy branch gives a logit for each of several switches."""

    kind = "bernoulli"

    def outputs(self, width: int) -> list[Port]:
        return [Port("action", "int64", (width,)), _vector("logits", width), _VALUE]


@dataclass(frozen=True)
class Gaussian(Head):
    """The policy branch gives the mean, and a variable of the shape [1, width] or [width] the log of the deviation."""

    kind = "gaussian"
    logstd: str  # that variable's name, after the network's scope

    def outputs(self, width: int) -> list[Port]:
        return _gaussian(width)


@dataclass(frozen=True)
class GaussianMean(Head):
    """The policy branch gives the mean of a Gaussian whose deviation is not in the save."""

    kind = "gaussian_mean"

    def outputs(self, width: int) -> list[Port]:
        return [_vector("action", width), _vector("mean", width), _VALUE]


@dataclass(frozen=True)
class SplitGaussian(Head):
    """The policy branch gives the mean, followed by the log of the deviation, which is clipped."""

    kind = "split_gaussian"
    min_logstd: float = -1e38
    max_logstd: float = 1e38

    def outputs(self, width: int) -> list[Port]:
        return _gaussian(width // 2)


@dataclass(frozen=True)
class SquashedGaussian(SplitGaussian):
    """As SplitGaussian, but the action is the tanh of what is drawn."""

    kind = "squashed_gaussian"
    min_logstd: float = -20.0
    max_logstd: float = 2.0


@dataclass(frozen=True)
class QValues(Head):
    """The policy branch gives the value of each action."""

    kind = "q"

    def outputs(self, width: int) -> list[Port]:
        return [_CHOICE, _vector("q", width)]


@dataclass(frozen=True)
class Dueling(Head):
    """The policy branch gives the advantage of each action, and the value branch the value of the state."""

    kind = "dueling"

    def outputs(self, width: int) -> list[Port]:
        return [_CHOICE, _vector("q", width)]


@dataclass(frozen=True)
class Deterministic(Head):
    """The policy branch gives the action as a fraction of its upper bound, unless the network rescales actions."""

    kind = "deterministic"

    def outputs(self, width: int) -> list[Port]:
        return [_vector("action", width)]


#: Those that a save can record.
HEADS = (
    Categorical,
    MultiCategorical,
    Bernoulli,
    Gaussian,
    GaussianMean,
    SplitGaussian,
    SquashedGaussian,
    QValues,
    Dueling,
    Deterministic,
)
