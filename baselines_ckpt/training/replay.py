"""A replay buffer in a side file, written and read a block at a time, so that memory holds no second copy.

The file is a series of records. The first is a JSON header. Each of the others is one block of rows, as an ``.npz``
without pickles. Consecutive observations share most of their frames, so a block holds each distinct frame once, and its
rows hold indices.
"""

from __future__ import annotations

import io
import itertools
import json
import os
from typing import Any, BinaryIO, Callable, Dict, Iterable, Iterator, NamedTuple

import numpy as np

from ..errors import CheckpointError
from ..storage import atomic, files
from .framing import framed, read_record

#: One entry of a buffer: an array or a number for each column.
Row = Dict[str, Any]

VERSION = 1
_MAGIC = b"baselines_ckpt replay buffer\n"
_BLOCK_BYTES = 16 << 20
_BLOCK_ROWS = 4096
_MAX_STACK = 16  # a longer last axis of an image is no stack of frames
_FRAMES = "frames"


class Buffer(NamedTuple):
    """An algorithm's replay buffer."""

    #: Oldest first.
    rows: Callable[[], Iterable[Row]]
    add: Callable[[Row], None]
    #: JSON values that must be the same for saved rows to fit, such as the shape of an observation.
    layout: object
    #: The columns that share frames with each other and with the rows around them.
    observations: tuple[str, ...] = ()


def write(path: str, buffer: Buffer, run_id: str, step: int) -> None:
    header = {"version": VERSION, "run": run_id, "step": step, "layout": buffer.layout}

    def chunks() -> Iterator[bytes]:
        yield _MAGIC
        yield from framed(json.dumps(header).encode())
        for block in _blocks(buffer.rows()):
            yield from framed(_encode(block, buffer.observations))
        yield from framed(b"")  # tells a whole file from one that was cut between two blocks

    atomic.write(path, chunks())


def header_of(path: str) -> dict[str, Any]:
    """Empty if there is no such file, or none that this release reads."""
    try:
        with files.opened(path) as file:
            header = json.loads(next(_records(file), b""))
    except (OSError, ValueError):
        return {}
    return header if isinstance(header, dict) and header.get("version") == VERSION else {}


def read_into(path: str, buffer: Buffer) -> None:
    """Add the saved rows. If the file is damaged, those before the damage have been added, and are sound."""
    try:
        with files.opened(path) as file:
            records = _records(file)
            next(records)
            for record in records:
                for row in _decode(record, buffer.observations):
                    buffer.add(row)
    except (OSError, ValueError, LookupError) as error:
        raise CheckpointError(f"cannot read all of {path}: {error}") from error


def _records(file: BinaryIO) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size
    if file.read(len(_MAGIC)) != _MAGIC:
        raise ValueError("it is no replay buffer")
    return iter(lambda: read_record(file, size), b"")


def _blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rows = iter(rows)
    for first in rows:
        row_bytes = sum(np.asarray(value).nbytes for value in first.values()) or 1
        yield [first, *itertools.islice(rows, min(_BLOCK_ROWS - 1, _BLOCK_BYTES // row_bytes))]


class _Frames:
    """The distinct frames of one block."""

    def __init__(self) -> None:
        self.distinct: list[np.ndarray] = []
        self._positions: dict[bytes, int] = {}
        # One row's next observation is the very object that is the next row's observation. The block keeps both alive.
        self._indices_by_id: dict[int, int | list[int]] = {}
        self._last_stack, self._last_indices = np.empty(0), [0]

    def indices_of(self, observation: object) -> int | list[int]:
        if id(observation) not in self._indices_by_id:
            array = np.asarray(observation)
            is_stack = array.ndim >= 3 and array.shape[-1] <= _MAX_STACK
            self._indices_by_id[id(observation)] = self._indices_of_stack(array) if is_stack else self._index_of(array)
        return self._indices_by_id[id(observation)]

    def _indices_of_stack(self, stack: np.ndarray) -> list[int]:
        indices = self._last_indices[1:] if _is_one_frame_on(stack, self._last_stack) else []
        indices += [self._index_of(stack[..., index]) for index in range(len(indices), stack.shape[-1])]
        self._last_stack, self._last_indices = stack, indices
        return indices

    def _index_of(self, frame: np.ndarray) -> int:
        frame = frame.copy()  # on a strided view, older NumPy's `tobytes` takes ten times as long as this
        index = self._positions.setdefault(frame.tobytes(), len(self.distinct))
        if index == len(self.distinct):
            self.distinct.append(frame)
        return index


def _is_one_frame_on(stack: np.ndarray, before: np.ndarray) -> bool:
    """Frames are interleaved in memory, so comparing two stacks whole is far quicker than taking one apart."""
    if stack.shape != before.shape or not stack.dtype == before.dtype == np.uint8:  # equal floats can differ in bits
        return False
    depth = stack.shape[-1]
    differs = stack.ravel()[:-1] != before.ravel()[1:]
    differs[depth - 1 :: depth] = False  # the new frame
    return not differs.any()


def _encode(block: list[Row], observations: tuple[str, ...]) -> bytes:
    frames = _Frames()
    columns: dict[str, Any] = {}
    for name in block[0]:
        if name in observations:
            columns[name] = np.array([frames.indices_of(row[name]) for row in block], np.int32)
        else:
            columns[name] = np.array([row[name] for row in block])
    columns[_FRAMES] = np.array(frames.distinct)
    if any(column.dtype.hasobject for column in columns.values()):
        raise CheckpointError("the replay buffer holds other things than numbers")
    content = io.BytesIO()
    np.savez(content, **columns)
    return content.getvalue()


def _decode(record: bytes, observations: tuple[str, ...]) -> Iterator[Row]:
    with np.load(io.BytesIO(record), allow_pickle=False) as archive:
        columns = dict(archive)
    frames = columns.pop(_FRAMES)
    # One row's next observation is the next row's observation. They were one array, and are again.
    stacks: dict[bytes, np.ndarray] = {}

    def observation_at(indices: np.ndarray) -> Any:
        if indices.ndim == 0:
            return frames[indices]
        key = indices.tobytes()
        if key not in stacks:
            stacks[key] = np.stack(list(frames[indices]), axis=-1)
        return stacks[key]

    for values in zip(*columns.values()):
        row = dict(zip(columns, values))
        for name in observations:
            row[name] = observation_at(row[name])
        yield row
