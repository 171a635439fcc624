"""Where a run keeps its replay buffers. Each rank has its own, in a file on its own disk or at the run's URL."""

from __future__ import annotations

import json

from ..errors import CheckpointError, warn
from ..storage import atomic
from . import ranks, replay


def write_buffer(stem: str, buffer: replay.Buffer, run_id: str, step: int) -> None:
    try:
        replay.write(_path(stem), buffer, run_id, step)
    except CheckpointError as error:
        warn(f"the weights are saved, but the replay buffer is not: {error}")
    except MemoryError:  # which may be what has ended the run
        warn("the weights are saved, but there is no memory left to write the replay buffer")


def read_buffer(stem: str, buffer: replay.Buffer, run_id: str, step: int) -> None:
    path = _path(stem)
    header = replay.header_of(path)
    fits = header.get("run") == run_id and header.get("layout") == json.loads(json.dumps(buffer.layout))
    # Ranks whose buffers differ in size would begin to train at different steps, and wait for each other.
    if not all(ranks.from_each(fits)):
        warn(f"the replay buffer starts empty and refills, as {path} does not hold one that fits this run")
        return
    if header.get("step") != step:
        warn(f"the replay buffer is as it was at step {header.get('step')}, when a signal last stopped the run")
    try:
        replay.read_into(path, buffer)
    except CheckpointError as error:
        warn(f"the replay buffer is only partly restored, and refills: {error}")


def discard_buffer(stem: str, run_id: str) -> None:
    try:
        if replay.header_of(_path(stem)).get("run") == run_id:
            atomic.discard(_path(stem))
    except CheckpointError as error:
        warn(f"the run is saved, but its old replay buffer may be left: {error}")


def _path(stem: str) -> str:
    return f"{stem}.replay" if ranks.is_root() else f"{stem}.replay-rank{ranks.rank()}"
