"""Stable-Baselines3's ``.zip``: torch state dicts, and the settings as JSON in which some values are pickles.

What tells the network goes into ``metadata["stable_baselines3"]``. Converted saves hold it, so its keys must
never change their meaning: ``policy_class``, ``policy_kwargs``, ``observation_space``, ``action_space``, ``use_sde``
and ``hyperparameters``. Values are written as for stable-baselines 2.
"""

from __future__ import annotations

import base64
import contextlib
import json
from typing import Any, Mapping

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from ..storage import files
from .parts import archive
from .parts.buffers import PARSE_ERRORS
from .parts.source import Source
from .pickles import unpickle
from .pickles.stable_baselines import plain_setting, plain_space
from .torch import file as torch_file

_POLICY = "policy.pth"
_PICKLED = ":serialized:"
# A save does not name its algorithm, but each has a hyperparameter that those after it in this list lack.
_ALGORITHMS = [
    ("cg_max_steps", "trpo"),
    ("n_epochs", "ppo"),
    ("n_quantiles", "qrdqn"),
    ("exploration_fraction", "dqn"),
    ("top_quantiles_to_drop_per_net", "tqc"),
    ("target_entropy", "sac"),
    ("policy_delay", "td3"),
    ("vf_coef", "a2c"),
]


def recognises(source: Source) -> bool:
    """A zip ends with the list of its members, of which this one has at most eight."""
    return archive.is_zip(source.head) and _POLICY.encode() in files.tail(source.path, 1024)


def read(source: Source) -> Checkpoint:
    data = source.content()
    members = archive.views(data, len(data))
    if not members.get(_POLICY):
        raise CheckpointError(f"it is no whole save of Stable-Baselines3, as it has no {_POLICY} at its top")
    arrays = dict(torch_file.decode(members[_POLICY], len(data)))
    left_out = []
    for name in members:
        if name.endswith(".pth") and name != _POLICY:
            # Optimizers, and SAC's entropy coefficient. An untrained model has no tensors in them.
            scope = "" if name == "pytorch_variables.pth" else f"optimizer/{name.partition('.')[0]}/"
            try:
                arrays.update(
                    {scope + key: array for key, array in torch_file.decode(members[name], len(data)).items()}
                )
            except CheckpointError:
                left_out.append(name)

    weights = Checkpoint(arrays, format="stable-baselines3", left_out=left_out)
    weights.writer = "Stable-Baselines3 " + bytes(members.get("_stable_baselines3_version", b""))[:20].decode()
    with contextlib.suppress(*PARSE_ERRORS):  # the weights are still worth having
        weights.metadata.update(_metadata(json.loads(bytes(members["data"]))))
    return weights


def _metadata(data: Mapping[str, Any]) -> dict[str, object]:
    settings: dict[str, object] = {"use_sde": bool(data.get("use_sde"))}
    settings["hyperparameters"] = {name: value for name, value in data.items() if type(value) in (int, float)}
    for name in ("policy_class", "policy_kwargs", "observation_space", "action_space"):
        with contextlib.suppress(CheckpointError, *PARSE_ERRORS):
            value = data[name]
            if _PICKLED in value:
                value = unpickle.loads(base64.b64decode(value[_PICKLED]))
            settings[name] = plain_space(value) if name.endswith("space") else plain_setting(value)

    algorithms = [algorithm for hyperparameter, algorithm in _ALGORITHMS if hyperparameter in data]
    algorithm = algorithms[0] if algorithms else None
    if algorithm == "td3" and data["policy_delay"] == 1:
        algorithm = "ddpg"
    return {"algorithm": algorithm, "step": data.get("num_timesteps"), "stable_baselines3": settings}
