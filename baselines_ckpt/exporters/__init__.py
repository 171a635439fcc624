"""Run a saved policy elsewhere. Nothing here needs Baselines, and only TensorFlow's own formats need TensorFlow."""

from __future__ import annotations

import dataclasses
import os
from typing import TYPE_CHECKING, Sequence

from ..checkpoint import Checkpoint, PathLike
from ..errors import CheckpointError, warn
from ..formats.reading import weights_of
from ..network import recognise
from ..network.graphs.policy import AnyPolicy
from ..network.policy.operations import Origin, Policy
from ..network.recognisers.hints import HasSpaces, Hints
from ..run_record import recorded_env
from ..storage import files
from . import targets

if TYPE_CHECKING:
    import torch
    from stable_baselines3.common.base_class import BaseAlgorithm

    from .onnx_policy import OnnxPolicy

__all__ = ["export", "read_policy", "to_sb3", "to_torch"]

_STATISTICS_FILES = ("obs_rms.pkl", "vec_normalize.pkl", "vecnormalize.pkl")


def export(
    source: PathLike | Checkpoint,
    destination: PathLike,
    *,
    to: str | None = None,
    activation: str | None = None,
    obs_shape: Sequence[int] | None = None,
    env: str | HasSpaces | None = None,
    normalize: PathLike | Checkpoint | None = None,
    policy: str | None = None,
) -> str:
    """Write a policy for another library to run, and return the path.

    ``export("pong.ckpt", "pong.onnx")``

    The suffix chooses ONNX (``.onnx``), a ``torch.export`` program (``.pt2``), Stable-Baselines3 (``.zip``) or a frozen
    TensorFlow graph (``.pb``). With ``to="savedmodel"`` the destination is a SavedModel's folder.

    Only a stock save needs ``activation`` and ``obs_shape``, and only if they are not Baselines' defaults. ``env``,
    an id or an env, tells the spaces. ``normalize`` is a file of VecNormalize's statistics, and ``policy`` picks one
    of the policies in an RLlib checkpoint. Whatever has to be assumed is issued as a CheckpointWarning.
    """
    path = files.expanded(destination)
    target = targets.choose(path, to)
    recognised = _read_and_warn(source, Hints.parse(activation, obs_shape, env, normalize), policy)
    target.write(recognised, path, overwrite=True)
    return path


def to_torch(
    source: PathLike | Checkpoint,
    *,
    activation: str | None = None,
    obs_shape: Sequence[int] | None = None,
    env: str | HasSpaces | None = None,
    normalize: PathLike | Checkpoint | None = None,
    policy: str | None = None,
    torchrl: bool = False,
    actor_critic: bool = False,
) -> torch.nn.Module:
    """The policy as a trainable ``torch.nn.Module``, or with ``torchrl`` as a ``TensorDictModule``.

    ``to_torch("pong.ckpt")(obs)["action"]``

    With ``actor_critic`` it is a ``ModuleList`` of an actor and a critic for TorchRL's losses and collectors.
    """
    from . import sources, torch_backend, torch_onnx

    found = _open_and_warn(source, Hints.parse(activation, obs_shape, env, normalize), policy)
    if not isinstance(found, Policy):
        if actor_critic:
            raise CheckpointError("only a recognised network splits into an actor and a critic; pass torchrl=True")
        return (torch_onnx.tensordict_module if torchrl else torch_onnx.translated)(sources.converted(found))
    if actor_critic:
        return torch_backend.actor_critic(found)
    return torch_backend.tensordict_module(found) if torchrl else torch_backend.module(found)


def to_sb3(
    save: PathLike | Checkpoint,
    env: object,
    *,
    activation: str | None = None,
    obs_shape: Sequence[int] | None = None,
    normalize: PathLike | Checkpoint | None = None,
    policy: str | None = None,
    **hyperparameters: object,
) -> BaseAlgorithm:
    """The policy as a model of Stable-Baselines3: a PPO, A2C, RecurrentPPO, DQN, DDPG, TD3 or SAC.

    ``to_sb3("pong.ckpt", "PongNoFrameskip-v4").learn(10**6)``

    ``env`` is an id, an env of Gymnasium or a VecEnv of SB3. Other keywords go to the model's class, and override the
    hyperparameters that the save records.
    """
    from . import sb3

    sb3.require_library()
    from .sb3.envs import vectorised

    vec_env = vectorised(env)
    found = _open_and_warn(save, Hints.parse(activation, obs_shape, vec_env, normalize), policy)
    return sb3.model(found, vec_env, hyperparameters)


def _open_and_warn(save: PathLike | Checkpoint, hints: Hints, policy_id: str | None) -> AnyPolicy | OnnxPolicy:
    from . import sources

    policy = sources.policy_in(sources.opened(save, policy_id), hints)
    for assumption in policy.assumptions:
        warn(f"assuming that {assumption}")
    return policy


def read_policy(
    source: PathLike | Checkpoint, hints: Hints, policy_id: str | None = None, purpose: str = "export"
) -> Policy:
    """The policy in a save, ready for a back end. The caller tells the user of its ``assumptions``."""
    weights = weights_of(source, policy_id)
    origin = Origin(weights.path, hints.env_id or recorded_env(weights), weights.step)
    policy = dataclasses.replace(recognise(weights, hints, purpose), origin=origin)
    if policy.network.vec_normalize is not None or weights.path is None:
        return policy
    unused = _statistics_beside(weights.path)
    if unused is None:
        return policy
    # Never applied unasked, since training scripts also leave statistics that the policy did not see.
    assumption = f"the statistics beside the save were not used in training; if they were, pass --normalize {unused}"
    return dataclasses.replace(policy, assumptions=(*policy.assumptions, assumption))


def _statistics_beside(save: str) -> str | None:
    """A file of statistics in the folder that is named after the save, or in the save's own."""
    for folder in (os.path.splitext(save)[0], os.path.dirname(save)):
        for name in _STATISTICS_FILES:
            path = files.join(folder, name)
            if files.is_file(path):
                return path
    return None


def _read_and_warn(source: PathLike | Checkpoint, hints: Hints, policy_id: str | None) -> Policy:
    policy = read_policy(source, hints, policy_id)
    for assumption in policy.assumptions:
        warn(f"assuming that {assumption}")
    return policy
