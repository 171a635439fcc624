"""Run a saved policy elsewhere. Nothing here needs TensorFlow or Baselines."""

from __future__ import annotations

from typing import TYPE_CHECKING, Sequence

from .. import formats
from ..checkpoint import Checkpoint, PathLike
from ..errors import warn
from ..formats import locate
from ..network import Hints, recognise
from ..network.operations import Policy
from . import targets, torch_backend

if TYPE_CHECKING:
    import torch

__all__ = ["export", "read_policy", "to_torch"]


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
    path = locate.expanded(destination)
    target = targets.for_path(path)
    policy = read_policy(source, Hints.parse(activation, obs_shape))
    _warn_of_assumptions(policy)
    target.write(policy, path, overwrite=True)
    return path


def to_torch(
    source: PathLike | Checkpoint,
    *,
    activation: str | None = None,
    obs_shape: Sequence[int] | None = None,
    torchrl: bool = False,
) -> torch.nn.Module:
    """The policy as a trainable ``torch.nn.Module``, or with ``torchrl`` as a ``TensorDictModule``.

    ``to_torch("pong.ckpt")(obs)["action"]``
    """
    policy = read_policy(source, Hints.parse(activation, obs_shape))
    _warn_of_assumptions(policy)
    return torch_backend.tensordict_module(policy) if torchrl else torch_backend.module(policy)


def read_policy(source: PathLike | Checkpoint, hints: Hints) -> Policy:
    weights = source if isinstance(source, Checkpoint) else formats.read(source)
    return recognise(weights, hints)


def _warn_of_assumptions(policy: Policy) -> None:
    for assumption in policy.assumptions:
        warn(f"assuming that {assumption}")
