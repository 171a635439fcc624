"""What a recogniser returns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Mapping, NamedTuple

import numpy as np

from ..description.layers import Conv, LayerNormLstm, Lstm, walk
from ..description.schema import Network


@dataclass(frozen=True)
class Recognition:
    network: Network
    #: Under the names and in the layouts that the network's layers ask for, which need not be those of the save.
    arrays: Mapping[str, np.ndarray]
    #: Each default that was taken on trust, as a clause that follows "assuming that".
    assumptions: tuple[str, ...] = ()
    algorithm: str | None = None
    #: True if the description comes from names and shapes. Arrays that do not fit it then point to --obs-shape.
    guessed: bool = False

    def also_assuming(self, assumption: str) -> Recognition:
        return replace(self, assumptions=(*self.assumptions, assumption))


class Summary(NamedTuple):
    """What ``inspect`` shows, also of a save that cannot be exported. Each is None if there is no telling."""

    algorithm: str | None = None
    network: str | None = None


def network_name(network: Network) -> str:
    """Its kind, in the words of Baselines' ``--network``."""
    layers = list(walk(network.shared + network.policy))
    body = "cnn" if any(isinstance(layer, Conv) for layer in layers) else "mlp"
    return "_".join([body, *(layer.kind for layer in layers if isinstance(layer, (Lstm, LayerNormLstm)))])
