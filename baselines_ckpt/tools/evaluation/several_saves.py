"""Rank the saves that a command line names."""

from __future__ import annotations

import dataclasses
import os
from typing import Sequence

from ...errors import CheckpointError, abridged, warn
from ...exporters import sources
from ...snapshots import Snapshots
from ...storage import files
from .one_save import Settings, evaluate_save
from .results import Evaluation, ranked


def snapshots_in(path: str) -> list[str]:
    """The saves in a folder of snapshots. Any other path has none."""
    snapshots = Snapshots(path)
    if not files.is_folder(snapshots.folder):
        return []
    return [files.join(path, os.path.basename(snapshot.path)) for snapshot in snapshots]


def rank(paths: Sequence[str], settings: Settings, policy_id: str | None) -> tuple[list[Evaluation], list[str]]:
    """The results, best first, and why each of the other saves could not play."""
    saves: list[str] = []
    for path in paths:
        saves += snapshots_in(path) or [path]

    evaluations = []
    failed: dict[str, list[str]] = {}  # by the reason, which a hundred snapshots may share
    played = set()
    for position, save in enumerate(saves, start=1):
        try:
            source = sources.opened(save, policy_id)
            if source.path not in played:  # a pattern such as *.ckpt* names each of a checkpoint's files
                played.add(source.path)
                evaluations.append(evaluate_save(source, settings, progress_label=f"save {position}/{len(saves)}"))
        except CheckpointError as error:
            failed.setdefault(str(error), []).append(save)
    if len({evaluation.env for evaluation in evaluations}) > 1:
        warn("these saves record different envs, so their returns may not compare; --env plays them all in one")
    return ranked(evaluations), [_failure(reason, names) for reason, names in failed.items()]


def _failure(reason: str, saves: Sequence[str]) -> str:
    if len(saves) == 1 and saves[0] in reason:
        return reason
    return f"{abridged(saves, 1)}: {reason}"


def film(evaluation: Evaluation, settings: Settings, policy_id: str | None, path: str) -> None:
    """Play the first episode again, which the seed makes the same one."""
    assert evaluation.save is not None
    source = sources.opened(evaluation.save, policy_id)
    evaluate_save(source, dataclasses.replace(settings, episodes=1), path, progress_label="video")
