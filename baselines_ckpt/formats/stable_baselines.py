"""stable-baselines' ``.zip``: ``parameters`` is an ``.npz`` of the arrays, and ``parameter_list`` gives their order."""

from __future__ import annotations

import json

from ..checkpoint import Checkpoint
from ..errors import CheckpointError, NoWeights
from . import archive, unpickle

claims = archive.claims


def decode(data: memoryview, path: str) -> Checkpoint:
    members = archive.members(data, len(data))
    if "policy.pth" in members:
        raise CheckpointError("it is a Stable-Baselines3 save; unzip it and read its policy.pth")
    if "parameters" not in members:
        raise NoWeights("it is a zip archive, but not one that stable-baselines saved; unpack it first")
    files = archive.members(members["parameters"], len(data))
    names = json.loads(bytes(members["parameter_list"]))
    arrays = {name: unpickle.loads_npy(files[name + ".npy"]) for name in dict.fromkeys(names)}
    weights = Checkpoint(arrays, format="stable-baselines")
    weights.writer = "stable-baselines"
    return weights
