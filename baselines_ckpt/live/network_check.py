"""Warn of a save that records another network than the model's.

Weights of the right names and shapes still act wrongly in a network with, say, another activation.
"""

from __future__ import annotations

import collections
from typing import Mapping

from .. import network
from ..checkpoint import Checkpoint
from ..errors import warn
from .adapter import Adapter

# An opponent's record differs from its learner's in the names of variables, so comparing them means parsing both.
# Self-play would pay for that in every swap, so recent pairs of records are kept with their difference.
_recent: collections.deque[tuple[object, str | None]] = collections.deque(maxlen=16)


def warn_if_different(weights: Checkpoint, adapter: Adapter) -> None:
    if "network" not in weights.metadata:
        return  # nothing to compare with, so the model's graph need not be traced
    difference = _difference(weights.metadata, adapter.metadata())
    if difference is not None:
        warn(f"the save is of another network: {difference}; the policy may act badly, so build the one that was saved")


def _difference(saved_metadata: Mapping[str, object], model_metadata: Mapping[str, object]) -> str | None:
    records = saved_metadata.get("network"), model_metadata.get("network")
    if records[0] == records[1]:
        return None
    for known, difference in list(_recent):  # a copy, as another thread may be loading too
        if known == records:
            return difference
    difference = network.difference(saved_metadata, model_metadata)
    _recent.append((records, difference))
    return difference
