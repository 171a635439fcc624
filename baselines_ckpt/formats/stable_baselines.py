"""stable-baselines' ``.zip``: ``parameters`` is an ``.npz`` of the arrays, and ``parameter_list`` gives their order."""

from __future__ import annotations

import json

from ..checkpoint import Checkpoint
from ..errors import CheckpointError, NoWeights
from .parts import archive, npy
from .parts.source import Source


def recognises(source: Source) -> bool:
    """Its members come in no fixed order, so this takes every zip that no earlier format has."""
    return archive.is_zip(source.head)


def read(source: Source) -> Checkpoint:
    data = source.content()
    members = archive.members(data, len(data))
    if "policy.pth" in members:
        raise CheckpointError("it is a Stable-Baselines3 save; unzip it and read its policy.pth")
    if "parameters" not in members:
        raise NoWeights("it is a zip archive, but not one that stable-baselines saved; unpack it first")
    parameters = archive.members(members["parameters"], len(data))
    names = json.loads(bytes(members["parameter_list"]))
    arrays = {name: npy.decode(parameters[name + ".npy"]) for name in dict.fromkeys(names)}
    weights = Checkpoint(arrays, format="stable-baselines")
    weights.writer = "stable-baselines"
    return weights
