"""From a typed path to a network, and from a network to a file."""

from __future__ import annotations

import os
from typing import Sequence

from .. import formats
from ..checkpoint import Checkpoint, PathLike
from ..errors import CheckpointError
from ..formats import locate
from ..storage import atomic
from . import onnx_backend, torch_backend
from .network import Network
from .recognition import recognise

_BACK_ENDS = {".onnx": onnx_backend, ".pt2": torch_backend}


def read(source: PathLike | Checkpoint, activation: str | None, obs_shape: Sequence[int] | None) -> Network:
    return recognise(source if isinstance(source, Checkpoint) else formats.read(source), activation, obs_shape)


def destination(typed: PathLike) -> str:
    path = locate.expanded(typed)
    if _suffix(path) not in _BACK_ENDS:
        raise CheckpointError(f"cannot tell what to export to {path}; end its name with {' or '.join(_BACK_ENDS)}")
    return path


def write(network: Network, path: str, overwrite: bool = True) -> None:
    atomic.write(path, [_BACK_ENDS[_suffix(path)].serialise(network)], overwrite=overwrite)


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()
