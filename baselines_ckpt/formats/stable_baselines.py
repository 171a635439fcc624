"""stable-baselines' ``.zip``.

``parameters`` is an ``.npz`` of the arrays, and ``parameter_list`` gives their order. ``data`` has the settings as
JSON, in which each value that JSON cannot hold is a pickle in Base64.
"""

from __future__ import annotations

import base64
import json

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from .parts import archive, buffers, npy
from .parts.source import Source
from .pickles import stable_baselines, unpickle

_PICKLED = ":serialized:"


def recognises(source: Source) -> bool:
    return source.is_zip_of("parameters", "data")


def read(source: Source) -> Checkpoint:
    data = source.content()
    members = archive.views(data, len(data))
    parameters = archive.members(members["parameters"], len(data))
    names = json.loads(bytes(members["parameter_list"]))
    arrays = {name: npy.decode(parameters[name + ".npy"]) for name in dict.fromkeys(names)}

    try:
        stored = json.loads(bytes(members["data"]))
        settings = {key: unpickled(value) for key, value in stored.items()}
    except (CheckpointError, *buffers.PARSE_ERRORS):  # the weights are still worth having
        return stable_baselines.attach(Checkpoint(arrays, left_out=["data"]), {}, b"")
    return stable_baselines.attach(Checkpoint(arrays), settings, _pickle_in(stored.get("policy")) or b"")


def _pickle_in(setting: object) -> bytes | None:
    """The pickle that stands for a setting which JSON cannot hold. Stable-Baselines3 has kept this form."""
    return base64.b64decode(setting[_PICKLED]) if isinstance(setting, dict) and _PICKLED in setting else None


def unpickled(setting: object) -> object:
    pickled = _pickle_in(setting)
    return setting if pickled is None else unpickle.loads(pickled)
