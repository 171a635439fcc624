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
        settings, pickled_policy = _settings(members["data"])
    except (CheckpointError, *buffers.PARSE_ERRORS):  # the weights are still worth having
        return stable_baselines.attach(Checkpoint(arrays, left_out=["data"]), {}, b"")
    return stable_baselines.attach(Checkpoint(arrays), settings, pickled_policy)


def _settings(content: memoryview) -> tuple[dict[str, object], bytes]:
    """The settings as a ``.pkl`` would have them, and the pickle of the policy's class."""
    settings = json.loads(bytes(content))
    pickles = {}
    for key, value in settings.items():
        if isinstance(value, dict) and _PICKLED in value:
            pickles[key] = base64.b64decode(value[_PICKLED])
    for key, pickled in pickles.items():
        settings[key] = unpickle.loads(pickled)
    return settings, pickles.get("policy", b"")
