"""A replay buffer in a side file, written and read a block at a time, so that memory holds no second copy.

The file is a series of records, each a length, that many bytes and their CRC-32C. The first is a JSON header. Each of
the others is one block of rows, as an ``.npz`` without pickles. Consecutive observations share most of their frames, so
a block holds each distinct frame once, and its rows hold indices.
"""

from __future__ import annotations

import io
import json
import os
import struct
from typing import Any, BinaryIO, Callable, Dict, Iterable, Iterator, NamedTuple

import google_crc32c
import numpy as np

from ..errors import CheckpointError
from ..storage import atomic, files

#: One entry of a buffer: an array or a number for each column.
Row = Dict[str, Any]

VERSION = 1
_MAGIC = b"baselines_ckpt replay buffer\n"
_LENGTH, _CRC = struct.Struct("<Q"), struct.Struct("<I")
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
        yield from _record(json.dumps(header).encode())
        for block in _blocks(buffer.rows()):
            yield from _record(_encode(block, buffer.observations))
        yield from _record(b"")  # tells a whole file from one that was cut between two blocks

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


def _record(content: bytes) -> list[bytes]:
    return [_LENGTH.pack(len(content)), content, _CRC.pack(google_crc32c.value(content))]


def _records(file: BinaryIO) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size

    def take(count: int) -> bytes:
        if file.tell() + count > size:
            raise ValueError("it is cut short")
        return file.read(count)

    if take(len(_MAGIC)) != _MAGIC:
        raise ValueError("it is no replay buffer")
    while True:
        (length,) = _LENGTH.unpack(take(_LENGTH.size))
        content = take(length)
        if take(_CRC.size) != _CRC.pack(google_crc32c.value(content)):
            raise ValueError("it does not match its checksum")
        if not content:
            return
        yield content


def _blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    block: list[Row] = []
    row_bytes = 0
    for row in rows:
        row_bytes = row_bytes or sum(np.asarray(value).nbytes for value in row.values())
        block.append(row)
        if len(block) == _BLOCK_ROWS or len(block) * row_bytes >= _BLOCK_BYTES:
            yield block
            block = []
    if block:
        yield block


def _encode(block: list[Row], observations: tuple[str, ...]) -> bytes:
    frames: list[np.ndarray] = []
    positions: dict[bytes, int] = {}

    def position_of(frame: np.ndarray) -> int:
        position = positions.setdefault(frame.tobytes(), len(frames))
        if position == len(frames):
            frames.append(frame)
        return position

    def indices_of(observation: np.ndarray) -> int | list[int]:
        if observation.ndim >= 3 and observation.shape[-1] <= _MAX_STACK:
            return [position_of(frame) for frame in np.moveaxis(observation, -1, 0)]
        return position_of(observation)

    columns: dict[str, Any] = {}
    for name in block[0]:
        if name in observations:
            columns[name] = np.array([indices_of(np.asarray(row[name])) for row in block], np.int32)
        else:
            columns[name] = np.array([row[name] for row in block])
    columns[_FRAMES] = np.array(frames)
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
