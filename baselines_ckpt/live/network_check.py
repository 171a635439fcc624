"""Warn of a save that records another network than the model's.

Weights of the right names and shapes still act wrongly in a network with, say, another activation.
"""

from __future__ import annotations

import collections
from typing import Mapping, NamedTuple

from .. import network
from ..checkpoint import Checkpoint
from ..errors import warn
from .adapter import Adapter


class _Comparison(NamedTuple):
    saved_record: object
    model_record: object
    difference: str | None


# An opponent's record differs from its learner's in the names of variables, so comparing them means parsing both.
# Self-play would pay for that in every swap.
_recent: collections.deque[_Comparison] = collections.deque(maxlen=16)


def warn_if_different(weights: Checkpoint, adapter: Adapter) -> None:
    if "network" not in weights.metadata:
        return  # nothing to compare with, so the model's graph need not be traced
    difference = _difference(weights.metadata, adapter.metadata())
    if difference is not None:
        warn(f"the save is of another network: {difference}; the policy may act badly, so build the one that was saved")


def _difference(saved_metadata: Mapping[str, object], model_metadata: Mapping[str, object]) -> str | None:
    saved_record = saved_metadata.get("network")
    model_record = model_metadata.get("network")
    if saved_record == model_record:
        return None
    for known in list(_recent):  # a copy, as another thread may be loading too
        if known.saved_record == saved_record and known.model_record == model_record:
            return known.difference
    difference = network.difference(saved_metadata, model_metadata)
    _recent.append(_Comparison(saved_record, model_record, difference))
    return difference
