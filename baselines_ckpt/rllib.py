"""An RLlib callback that keeps snapshots of one policy. Importing this module does not import Ray."""

from __future__ import annotations

import os
from typing import Any, Mapping

from .checkpoint import PathLike
from .errors import CheckpointError, require, warn
from .formats import locate
from .live import transfer
from .protocols.ray import Trainable
from .snapshots import Snapshots
from .storage import files

__all__ = ["snapshot_callback"]

# Where a result holds the mean return, on the new API stack, the old one and Ray 2.6: for one policy, then for all.
_RETURN_PATHS = [
    "env_runners/module_episode_returns_mean/{}",
    "env_runners/policy_reward_mean/{}",
    "policy_reward_mean/{}",
    "env_runners/episode_return_mean",
    "episode_reward_mean",
]


def snapshot_callback(
    folder: PathLike,
    every: int = 100,
    *,
    policy: str | None = None,
    keep_last: int | None = None,
    keep_best: int | None = None,
    metric: str | None = None,
    mode: str = "max",
    start_from: PathLike | None = None,
) -> type:
    """A class for ``config.callbacks`` that adds a policy to ``Snapshots(folder)`` every so many iterations.

    >>> config.callbacks(snapshot_callback("opponents", every=100, policy="main", keep_best=5))

    The score is the policy's mean return, or the result at the path ``metric``. ``start_from`` is a save to load
    before the first iteration. Under Tune, each trial has a folder of its own below ``folder``.
    """
    if not isinstance(every, int) or every < 1:
        raise CheckpointError(f"every is {every!r}; pass a whole number of iterations above 0")
    # Made absolute and checked here, as Tune runs each trial in another process and another working directory.
    top_folder = Snapshots(folder, keep_last, keep_best, mode=mode).folder
    source = None
    if start_from is not None:
        source = files.absolute(locate.find(files.expanded(start_from)))
    base: Any = require("ray.rllib.algorithms.callbacks", extra="rllib", purpose="the callback").DefaultCallbacks

    class SnapshotCallback(base):
        def on_algorithm_init(self, *, algorithm: Trainable, **_: object) -> None:
            if source is None:
                transfer.capture(algorithm, policy=policy)  # a wrong id must not wait for the first snapshot
            else:
                transfer.load(algorithm, source, policy=policy)

        def on_train_result(self, *, algorithm: Trainable, result: Mapping[str, Any], **_: object) -> None:
            if algorithm.iteration % every == 0:
                snapshots = Snapshots(_folder_of(algorithm, top_folder), keep_last, keep_best, mode=mode)
                snapshots.add(algorithm, algorithm.iteration, _score(result, metric, policy), policy=policy)

    return SnapshotCallback


def _folder_of(algorithm: Trainable, top_folder: str) -> str:
    """The folder that the user chose or, under Tune, the trial's own folder below it."""
    if not algorithm.is_actor():  # Tune runs a trial as an actor
        return top_folder
    # RLlib drops the trial's id, but its log folder is named after it.
    trial = os.path.basename(algorithm.logdir.rstrip("/"))
    return os.path.join(top_folder, trial)


def _score(result: Mapping[str, Any], metric: str | None, policy: str | None) -> float | None:
    """None until an episode has ended, or in an iteration without evaluation."""
    paths = [metric] if metric else [path.format(policy) for path in _RETURN_PATHS]
    for path in paths:
        value = _look_up(result, path)
        if value is not None:
            return float(value)
    if metric:
        warn(f"the result has no {metric!r}, so this snapshot has no score and is never among the best")
    return None


def _look_up(result: Mapping[str, Any], path: str) -> Any:
    """``result["a"]["b"]`` for the path ``a/b``, or None if there is no such entry."""
    value: Any = result
    for key in path.split("/"):
        if not isinstance(value, Mapping):
            return None
        value = value.get(key)
    return value
