"""Run a saved policy elsewhere. Nothing here needs TensorFlow or Baselines."""

from __future__ import annotations

from typing import Any, Sequence

from ..checkpoint import Checkpoint, PathLike
from ..errors import warn
from . import files, torch_backend
from .network import Network
from .recognition import summarise

__all__ = ["export", "summarise", "to_torch"]


def export(
    source: PathLike | Checkpoint,
    destination: PathLike,
    *,
    activation: str | None = None,
    obs_shape: Sequence[int] | None = None,
) -> str:
    """Write a policy as an ONNX model (``.onnx``) or a ``torch.export`` program (``.pt2``), and return the path.

    ``export("pong.ckpt", "pong.onnx")``

    Only a stock save needs ``activation`` and ``obs_shape``, and only if they are not Baselines' defaults. Whatever
    has to be assumed is issued as a CheckpointWarning.
    """
    path = files.destination(destination)
    files.write(_announced(files.read(source, activation, obs_shape)), path)
    return path


def to_torch(
    source: PathLike | Checkpoint,
    *,
    activation: str | None = None,
    obs_shape: Sequence[int] | None = None,
    torchrl: bool = False,
) -> Any:
    """The policy as a trainable ``torch.nn.Module``, or with ``torchrl`` as a ``TensorDictModule``.

    ``to_torch("pong.ckpt")(obs)["action"]``
    """
    network = _announced(files.read(source, activation, obs_shape))
    return torch_backend.tensordict_module(network) if torchrl else torch_backend.module(network)


def _announced(network: Network) -> Network:
    for assumption in network.assumptions:
        warn(f"assuming that {assumption}")
    return network
