"""What the user says about a network, where its save cannot tell."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Sequence

from ..errors import CheckpointError
from .layers import ACTIVATIONS, Activation
from .operations import Policy


@dataclass(frozen=True)
class Hints:
    activation: str | None = None  # a key of ACTIVATIONS
    obs_shape: tuple[int, ...] | None = None

    @classmethod
    def parse(cls, activation: str | None = None, obs_shape: Sequence[int] | str | None = None) -> Hints:
        """Check the arguments of a public function or the flags of a command."""
        if activation is not None and (not isinstance(activation, str) or activation not in ACTIVATIONS):
            raise CheckpointError(f"there is no activation {activation!r}; choose from {', '.join(ACTIVATIONS)}")
        return cls(activation, None if obs_shape is None else _parse_shape(obs_shape))

    def check(self, policy: Policy) -> None:
        """Refuse a hint that the recognised network contradicts, so that none is ignored in silence."""
        path = policy.network.shared + policy.network.policy
        functions = {layer.function for layer in path if isinstance(layer, Activation)}
        if self.activation is not None and self.activation not in functions:
            raise CheckpointError(f"this network has no {self.activation} layers; leave --activation out")
        if self.obs_shape is not None and self.obs_shape != policy.obs_shape:
            raise CheckpointError(f"the save records observations of {list(policy.obs_shape)}; leave --obs-shape out")


def _parse_shape(shape: Sequence[int] | str) -> tuple[int, ...]:
    """A shape from a sequence, or from text such as 84,84,4 or (84, 84, 4) or 84x84x4."""
    lengths = re.split(r"[\s,x]+", str(shape).strip("()[], "))
    if not all(re.fullmatch(r"[1-9][0-9]{0,8}", length) for length in lengths):
        raise CheckpointError(f"{shape!r} is not the shape of an observation; write it like 84,84,4")
    return tuple(int(length) for length in lengths)
