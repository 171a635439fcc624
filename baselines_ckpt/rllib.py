"""An RLlib callback that keeps snapshots of one policy. Importing this module does not import Ray."""

from __future__ import annotations

import os
from typing import Any, Mapping

from .checkpoint import PathLike
from .errors import CheckpointError, require, warn
from .formats import locate
from .live import transfer
from .snapshots import Snapshots

__all__ = ["snapshot_callback"]

# Where a result holds the mean return, on the new API stack, the old one and Ray 2.6: for one policy, then for all.
_RETURNS = [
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
    top = Snapshots(folder, keep_last, keep_best, mode=mode).folder
    source = None if start_from is None else os.path.abspath(locate.find(locate.expanded(start_from)))
    base: Any = require("ray.rllib.algorithms.callbacks", extra="rllib", purpose="the callback").DefaultCallbacks

    class SnapshotCallback(base):
        def on_algorithm_init(self, *, algorithm: Any, **_: Any) -> None:
            if source is None:
                transfer.capture(algorithm, policy=policy)  # a wrong id must not wait for the first snapshot
            else:
                transfer.load(algorithm, source, policy=policy)

        def on_train_result(self, *, algorithm: Any, result: Mapping[str, Any], **_: Any) -> None:
            if algorithm.iteration % every == 0:
                # Tune runs a trial as an actor. RLlib drops the trial's id, but its log folder is named after it.
                own = os.path.join(top, os.path.basename(algorithm.logdir.rstrip("/"))) if algorithm.is_actor() else top
                snapshots = Snapshots(own, keep_last, keep_best, mode=mode)
                snapshots.add(algorithm, algorithm.iteration, _score(result, metric, policy), policy=policy)

    return SnapshotCallback


def _score(result: Mapping[str, Any], metric: str | None, policy: str | None) -> float | None:
    """None until an episode has ended, or in an iteration without evaluation."""
    for path in [metric] if metric else [path.format(policy) for path in _RETURNS]:
        value: Any = result
        for key in path.split("/"):
            value = value.get(key) if isinstance(value, Mapping) else None
        if value is not None:
            return float(value)
    if metric:
        warn(f"the result has no {metric!r}, so this snapshot has no score and is never among the best")
    return None
