"""The weights in each kind of pickle: joblib's dicts and lists, deepq's act, HER's policy and stable-baselines'."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..checkpoint import Checkpoint
from ..errors import CheckpointError, NoWeights
from . import archive, ckpt, ckpt_v1, joblib, record, unpickle
from .decompress import decompressed
from .unpickle import BYTES, Inert

claims = unpickle.is_pickle


def decode(data: memoryview, path: str | None) -> Checkpoint:
    top, ours = _load(data, len(data), path)
    if isinstance(top, (tuple, list)) and len(top) == 2:
        if isinstance(top[0], BYTES) and archive.claims(top[0]):
            return _as("deepq-act", "deepq's ActWrapper", _act(archive.members(top[0], len(data)), len(data)))
        if isinstance(top[0], dict) and "policy" in top[0] and isinstance(top[1], (dict, list)):
            return _as("stable-baselines", "stable-baselines", _arrays(top[1]))
    if isinstance(top, Inert) and isinstance(top.state, dict) and isinstance(top.state.get("tf"), list):
        weights = _arrays(top.state["tf"])
        weights.metadata["algorithm"] = "her"
        return _as("her", "her's DDPG", weights)
    return record.attach(_as("joblib", None, _arrays(top)), ours)


def _load(data: memoryview, stored_size: int, path: str | None) -> tuple[Any, memoryview | None]:
    content = decompressed(data, stored_size)
    if content is not data and not unpickle.starts_a_pickle(content):
        raise NoWeights("it is a compressed file with no pickle in it; unpack it first")
    ours = joblib.checked_record(content)
    return unpickle.loads_unpacked(content, stored_size, path), ours


def _act(members: dict[str, memoryview], stored_size: int) -> Checkpoint:
    """``save_act`` zips a folder that holds a save named ``model``: a checkpoint until 2018, then a joblib file."""
    prefix = next((name[: -len(ckpt.INDEX)] for name in members if name.endswith(ckpt.INDEX)), None)
    if prefix is not None:
        return ckpt.decode(bytes(members[prefix + ckpt.INDEX]), prefix, members.__getitem__, members)
    if "model" not in members:
        raise NoWeights("it is a deepq act pickle with no save inside")
    if not claims(members["model"]):
        return ckpt_v1.decode(members["model"], "")
    return _arrays(_load(members["model"], stored_size, None)[0])


def _arrays(top: Any) -> Checkpoint:
    if not isinstance(top, (dict, list, tuple)):
        raise NoWeights(f"it is a pickle of {_described(top)}, which holds no weights")
    values: dict[Any, Any] = top if isinstance(top, dict) else dict(enumerate(top))
    for name, value in values.items():
        if unpickle.is_refused_array(value):
            raise CheckpointError(f"{name!r} is an array of objects or text; only numeric arrays are read")
    arrays = {name: value for name, value in values.items() if isinstance(value, (np.ndarray, np.generic))}
    if not values:
        raise NoWeights("it is an empty save, which stock Baselines writes when called outside the model's graph")
    if not arrays or (len(arrays) < len(values) and not isinstance(top, dict)):
        raise NoWeights(f"it is a pickle of a {type(top).__name__} of other things than arrays, and holds no weights")
    if not isinstance(top, dict):
        return Checkpoint.unnamed(top)
    return Checkpoint(arrays, left_out=[str(name) for name in values if name not in arrays])


def _described(value: Any) -> str:
    if not isinstance(value, Inert):
        return f"one {type(value).__name__}"
    if value.module.startswith(("cloudpickle", "dill")):
        return "a function or class, as make_model.pkl is"
    return ascii(f"{value.module}.{value.name}"[:120])


def _as(format: str, writer: str | None, weights: Checkpoint) -> Checkpoint:
    weights.format, weights.writer = format, writer
    return weights
