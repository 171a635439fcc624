"""acer. Its learning rate follows the loop's counter, and an entry of its buffer is a whole batch."""

from __future__ import annotations

from typing import Iterator

import numpy as np
from typing_extensions import Protocol

from ...training.replay import Buffer, Row
from ..loops import Loop, Skip
from .with_runner import WithRunner

_COLUMNS = ("enc_obs", "actions", "rewards", "mus", "dones", "masks")


class _Buffer(Protocol):
    size: int
    next_idx: int
    num_in_buffer: int
    nenv: int
    nsteps: int

    def put(self, *columns: np.ndarray) -> None: ...


class Acer(WithRunner):
    name = "acer"
    learns = ("acer.acer:learn", "acer.acer_simple:learn")
    loop_names = ("nsteps", "Runner", "acer", "call", "buffer")
    builds_model = ("acer.acer:Model.__init__", "acer.acer_simple:Model.__init__")
    takes_load_path = False  # for a year it took one, and loaded nothing
    state_paths = ("acer.episode_stats.lenbuffer", "acer.episode_stats.rewbuffer")
    clock = "acer.tstart"

    @property
    def planned_steps(self) -> int:
        return len(range(0, self.total, self.batch)) * self.batch

    def skips(self, loop: Loop) -> list[Skip]:
        return [Skip(range(0, self.total, self.batch), self.passes_done(self.batch))]

    def replay_buffer(self, loop: Loop) -> Buffer | None:
        buffer: _Buffer | None = loop["buffer"]
        if buffer is None:
            return None

        def rows() -> Iterator[Row]:
            for position in range(buffer.next_idx - buffer.num_in_buffer, buffer.next_idx):
                yield {name: getattr(buffer, name)[position % buffer.size] for name in _COLUMNS}

        def add(row: Row) -> None:
            buffer.put(*(row[name] for name in _COLUMNS))

        return Buffer(rows, add, layout=[buffer.nenv, buffer.nsteps, self.env.observation_space.shape])
