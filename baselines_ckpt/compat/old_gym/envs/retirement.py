"""The one warning that a retired id runs its successor."""

from __future__ import annotations

import multiprocessing
import os

import gymnasium

from ....errors import warn

# Lists `process:id` for each warning given. Spawned workers inherit it, and so do not repeat their parent's.
_VARIABLE = "BASELINES_CKPT_RETIRED_IDS"


def warn_once(env_id: str, successor: str) -> None:
    """A successor without a version is the newest env of that name."""
    given = os.environ.get(_VARIABLE, "").split()
    parent = multiprocessing.parent_process()
    if f"{os.getpid()}:{env_id}" in given or (parent and f"{parent.pid}:{env_id}" in given):
        return
    os.environ[_VARIABLE] = " ".join([*given, f"{os.getpid()}:{env_id}"])

    versions = [spec.version for spec in gymnasium.registry.values() if spec.name == successor and not spec.namespace]
    if versions:
        successor += f"-v{max(versions)}"
    if successor != env_id:  # An older Gymnasium may still have it.
        warn(f"{env_id} is retired, so its successor {successor} runs in its place; returns may differ")
