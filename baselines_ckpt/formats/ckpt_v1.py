"""TensorFlow's checkpoints from before 0.12: a table that holds the tensors themselves, or one table for each shard."""

from __future__ import annotations

import glob
import re
from typing import Iterator

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from . import buffers, ckpt, tensorflow

_SHARD = re.compile(r"(?s)(?P<prefix>.*)-\d{5}-of-(?P<count>\d{5})")
_INDEX_START = b"\0\0\x06\x08"  # the empty key, and a header that starts with the number of shards


def first_shard(file: str) -> str:
    """The file by which a sharded checkpoint is known, given any of its files. Any other file stands for itself."""
    first = next(_shards(file), file)
    try:
        return first if first != file and ckpt.is_table(file) else file
    except OSError:
        return file  # whoever reads it reports why that fails


def sharded_at(path: str) -> list[str]:
    """The first shard of the checkpoint with this prefix, or with the pattern that a ``checkpoint`` file records."""
    prefix = re.sub(r"-\?{5}-of-\d{5}\Z", "", path)
    return [file for file in glob.glob(glob.escape(prefix) + "-00000-of-?????") if ckpt.is_table(file)]


def decode(data: memoryview, path: str) -> Checkpoint:
    if data[: len(_INDEX_START)] == _INDEX_START:
        raise CheckpointError("it is only the index of a TensorFlow checkpoint; name it PREFIX.index, beside its data")
    shards = [data, *(buffers.read_file(file) for file in _shards(path) if file != path)]
    return tensorflow.read({f"-{number}": shard for number, shard in enumerate(shards)}, "a V1 checkpoint", "-*")


def _shards(file: str) -> Iterator[str]:
    shard = _SHARD.fullmatch(file)
    if shard:
        yield from (f"{shard['prefix']}-{number:05d}-of-{shard['count']}" for number in range(int(shard["count"])))
