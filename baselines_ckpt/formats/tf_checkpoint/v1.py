"""TensorFlow's checkpoints from before 0.12: a table that holds the tensors themselves, or one table for each shard."""

from __future__ import annotations

import re
from typing import Iterator

from ...checkpoint import Checkpoint
from ...errors import CheckpointError
from ...storage import files
from ..parts import lfs
from . import table, tensorflow

_SHARD = re.compile(r"(?s)(?P<prefix>.*)-\d{5}-of-(?P<count>\d{5})")
_ANY_SHARD = re.compile(r"-\?{5}(-of-\d{5})\Z")  # how a ``checkpoint`` file records a sharded one
_INDEX_START = b"\0\0\x06\x08"  # the empty key, and a header that starts with the number of shards


def exists(recorded: str) -> bool:
    """Whether there is a file for this path from a ``checkpoint`` file."""
    return files.is_file(_ANY_SHARD.sub(r"-00000\1", recorded))


def first_shard(file: str) -> str:
    """The file by which a sharded checkpoint is known, given any of its files. Any other file stands for itself."""
    first = next(_shards(file), file)
    try:
        return first if first != file and _is_shard(file) else file
    except OSError:
        return file  # whoever reads it reports why that fails


def sharded_at(path: str) -> list[str]:
    """The first shard of the checkpoint with this prefix, or with the pattern that a ``checkpoint`` file records."""
    prefix = _ANY_SHARD.sub("", path)
    candidates = files.starting_with(prefix + "-00000-of-")
    return [file for file in candidates if _SHARD.fullmatch(file) and _is_shard(file)]


def decode(data: memoryview, path: str) -> Checkpoint:
    if data[: len(_INDEX_START)] == _INDEX_START:
        raise CheckpointError("it is only the index of a TensorFlow checkpoint; name it PREFIX.index, beside its data")
    others = [lfs.read(file) for file in _shards(path) if file != path]
    by_suffix = {f"-{number}": shard for number, shard in enumerate([data, *others])}
    return tensorflow.read(by_suffix, "a V1 checkpoint", "-*")


def _is_shard(file: str) -> bool:
    return table.is_table(file) or lfs.is_pointer(files.head(file))


def _shards(file: str) -> Iterator[str]:
    shard = _SHARD.fullmatch(file)
    if shard:
        for number in range(int(shard["count"])):
            yield f"{shard['prefix']}-{number:05d}-of-{shard['count']}"
