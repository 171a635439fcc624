"""The versioned JSON record that carries a save's metadata in every format that we write."""

from __future__ import annotations

import json
import sys
from typing import Any

import numpy as np

from .._version import __version__
from ..checkpoint import Checkpoint
from ..errors import CheckpointError

VERSION = 1
_LIBRARIES = ("numpy", "tensorflow", "torch", "ray")


def encode(weights: Checkpoint) -> bytes:
    in_use = [f"{name} {getattr(sys.modules[name], '__version__', '')}" for name in _LIBRARIES if sys.modules.get(name)]
    writer = f"baselines_ckpt {__version__} with {', '.join(in_use)}"
    try:
        return json.dumps({"version": VERSION, "writer": writer, "metadata": weights.metadata}, default=_plain).encode()
    except (TypeError, ValueError) as error:
        raise CheckpointError(f"the metadata cannot be saved ({error}); use JSON values") from error


def attach(weights: Checkpoint, record: bytes | memoryview | None) -> Checkpoint:
    """Give freshly read weights what their file's record says, if it has one."""
    if record is not None:
        fields = json.loads(bytes(record))
        if fields["version"] > VERSION:
            raise CheckpointError("a later release of baselines_ckpt wrote it; upgrade to read it")
        weights.metadata, weights.writer = dict(fields["metadata"]), str(fields["writer"])
    return weights


def _plain(value: Any) -> Any:
    if isinstance(value, (np.generic, np.ndarray)):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")
