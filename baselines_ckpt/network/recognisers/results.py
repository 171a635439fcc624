"""What a recogniser returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping, NamedTuple

import numpy as np

from ..schema import Network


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


class Summary(NamedTuple):
    """What ``inspect`` shows, also of a save that cannot be exported. Each is None if there is no telling."""

    algorithm: str | None = None
    network: str | None = None
