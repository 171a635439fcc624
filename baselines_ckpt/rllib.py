"""An RLlib callback that keeps snapshots of one policy. Importing this module does not import Ray."""

from __future__ import annotations

import atexit
import functools
import os
from typing import Any, Callable, Mapping

from . import formats
from .checkpoint import Checkpoint, PathLike
from .errors import CheckpointError, require, warn
from .formats import locate
from .live import transfer
from .protocols.ray import Trainable
from .snapshots import Snapshots
from .storage import files

__all__ = ["snapshot_callback", "trial_snapshots"]

_IN_TRIAL = "snapshots"  # the folder within a trial's own, in the storage of a Tune experiment

# Where a result holds the mean return, on the new API stack, the old one and Ray 2.6: for one policy, then for all.
_RETURN_PATHS = [
    "env_runners/module_episode_returns_mean/{}",
    "env_runners/policy_reward_mean/{}",
    "policy_reward_mean/{}",
    "env_runners/episode_return_mean",
    "episode_reward_mean",
]


def snapshot_callback(
    folder: PathLike | None,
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
    <...PPOConfig object at ...>

    The score is the policy's mean return, or the result at the path ``metric``. ``start_from`` is a save to load
    before the first iteration. The last iteration is kept too, when the algorithm stops.

    Under Tune, snapshots go to the experiment's storage, where ``trial_snapshots`` finds them. Unless ``folder`` is
    None, each trial also has a folder of its own below it.
    """
    if not isinstance(every, int) or every < 1:
        raise CheckpointError(f"every is {every!r}; pass a whole number of iterations above 0")
    # Made absolute and checked here, as Tune runs each trial in another process and another working directory.
    checked = Snapshots(os.curdir if folder is None else folder, keep_last, keep_best, mode=mode)
    top_folder = None if folder is None else checked.folder
    source = None
    if start_from is not None:
        source = files.absolute(locate.find(files.expanded(start_from)))
    base: Any = require("ray.rllib.algorithms.callbacks", extra="rllib", purpose="the callback").DefaultCallbacks

    def add(folders: list[str], weights: Checkpoint, step: int, result: Mapping[str, Any]) -> None:
        score = _score(result, metric, policy)
        format = formats.chosen_format(_IN_TRIAL, None) or "safetensors"
        for each in folders:
            Snapshots(each, keep_last, keep_best, mode=mode, format=format).add(weights, step, score)

    class SnapshotCallback(base):
        _last_snapshot: _Pending | None = None

        def on_algorithm_init(self, *, algorithm: Trainable, **_: object) -> None:
            # A missing folder or a wrong id must not wait for the first snapshot.
            if top_folder is None and not algorithm.is_actor():
                raise CheckpointError("the callback has no folder, and only Tune has storage of its own; pass a folder")
            if source is None:
                transfer.capture(algorithm, policy=policy)
            else:
                transfer.load(algorithm, source, policy=policy)

        def on_train_result(self, *, algorithm: Trainable, result: Mapping[str, Any], **_: object) -> None:
            if self._last_snapshot is None:
                self._last_snapshot = _Pending(algorithm)
            # Copied now, since other weights may have been loaded by the time that the algorithm stops.
            weights = transfer.capture(algorithm, policy=policy, policy_only=True)
            folders = _folders_of(algorithm, top_folder)
            self._last_snapshot.write = functools.partial(add, folders, weights, algorithm.iteration, result)
            if algorithm.iteration % every == 0:
                self._last_snapshot.flush()

    return SnapshotCallback


def trial_snapshots(experiment: object, *, mode: str = "max") -> dict[str, Snapshots]:
    """The snapshots that the callback kept of each trial of a Tune experiment, by the name of the trial's folder.

    >>> snapshot = Snapshots("sweep/PPO_00000/snapshots").add({"w": np.zeros(2)}, step=100)
    >>> trial_snapshots("sweep")["PPO_00000"].latest().step
    100

    ``experiment`` is what ``Tuner.fit`` returned, or the path or URL of the experiment's folder.
    """
    path: Any = getattr(experiment, "experiment_path", experiment)
    filesystem = getattr(experiment, "filesystem", None)
    top = files.absolute(files.expanded(path) if filesystem is None else _url(path, filesystem))
    if not files.is_folder(top):
        raise CheckpointError(f"there is no experiment at {top}; pass its folder, or what Tuner.fit returned")
    by_trial = {}
    for trial in sorted(files.names_in(top)):
        folder = files.join(top, trial, _IN_TRIAL)
        if files.is_folder(folder):
            by_trial[trial] = Snapshots(folder, mode=mode)
    return by_trial


class _Pending:
    """A snapshot that is written at the latest when the algorithm stops, for which RLlib has no callback."""

    def __init__(self, algorithm: Trainable) -> None:
        self.write: Callable[[], None] | None = None
        algorithm.cleanup = functools.partial(self._flush_before, algorithm.cleanup)
        atexit.register(self.flush)  # for a program that ends without stopping it

    def flush(self) -> None:
        write, self.write = self.write, None
        if write is not None:
            write()

    def _flush_before(self, cleanup: Callable[[], None]) -> None:
        try:
            self.flush()
        finally:
            cleanup()


def _folders_of(algorithm: Trainable, top_folder: str | None) -> list[str]:
    """The folder that the user chose or, under Tune, the trial's own in the experiment's storage and below that one."""
    if top_folder is not None and not algorithm.is_actor():  # Tune runs a trial as an actor
        return [top_folder]

    if not hasattr(algorithm, "_storage"):
        trial_folder = algorithm.remote_checkpoint_dir or algorithm.logdir
    elif algorithm._storage is None:
        trial_folder = algorithm.logdir
    else:
        trial_folder = _url(algorithm._storage.trial_fs_path, algorithm._storage.storage_filesystem)
    folders = [files.join(trial_folder, _IN_TRIAL)]
    if top_folder is not None:
        # RLlib drops the trial's id, but its log folder is named after it.
        folders.append(files.join(top_folder, os.path.basename(algorithm.logdir.rstrip("/"))))
    return folders


def _url(path: str, filesystem: object) -> str:
    """Ray keeps a path without its scheme, beside a file system."""
    from ray.train import Checkpoint as RayCheckpoint

    return files.expanded(RayCheckpoint(path, filesystem))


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
