"""The files of a TensorFlow checkpoint, and how one checkpoint replaces another.

No rename can replace ``.index`` and ``.data`` together. But an index names its data by the number of shards, so the
new data first appears as ``.data-00000-of-00002`` under an index that says so, and then moves to the usual name under
the final index. After every step the files are a whole checkpoint, for TensorFlow as for us.
"""

from __future__ import annotations

import contextlib
import os
import re
from typing import Callable, Iterable, Iterator

from ...checkpoint import Checkpoint
from ...errors import CheckpointError
from ...storage import atomic, files
from ..parts import buffers, lfs
from . import bundle, meta_file, state_file, table, tensorflow, wire

INDEX, META = ".index", ".meta"
MEMBER = re.compile(r"(?s)(?P<prefix>.*)(?P<suffix>\.index|\.meta|\.data-\d{5}-of-\d{5})")
DATA, _SPARE_DATA = bundle.shard_suffix(0, 1), bundle.shard_suffix(0, 2)
_MAX_SHARDS = 99_999
_META_INFO_DEF, _TENSORFLOW_VERSION = 1, 5  # field numbers in meta_graph.proto


def prefix_for(path: str) -> str:
    """The name under which we save a checkpoint, given its prefix with or without ``.ckpt``, or one of its files."""
    member = MEMBER.fullmatch(path)
    prefix = member["prefix"] if member else path
    return prefix if prefix.lower().endswith(".ckpt") else prefix + ".ckpt"


def read(prefix: str) -> Checkpoint:
    while True:
        with files.watched(prefix + INDEX) as (index, was_replaced):
            try:
                return decode(index, prefix, lfs.read, _data_files(prefix))
            except (CheckpointError, FileNotFoundError):
                if not was_replaced():  # or else a writer has moved on, and so do we
                    raise


def _data_files(prefix: str) -> Iterator[str]:
    """A generator, so that the folder is listed only in the rare case that needs it."""
    yield from files.starting_with(prefix + ".data-")


def decode(index: bytes, prefix: str, content: Callable[[str], memoryview], names: Iterable[str]) -> Checkpoint:
    """``content`` gives a file of the folder or the archive that has these ``names``."""
    try:
        return bundle.decode(index, lambda suffix: content(prefix + suffix))
    except table.NeedsTensorFlow as kind:
        members: dict[str, bytes | memoryview] = {}
        for name in names:
            member = MEMBER.fullmatch(name)
            if member and member["prefix"] == prefix:
                members[member["suffix"]] = content(name)
        members[INDEX] = index
        return tensorflow.read(members, str(kind))


def tensorflow_version(prefix: str) -> str | None:
    """The release of TensorFlow that the ``.meta`` names, if there is one."""
    try:
        graph = wire.Message(files.read_or_empty(prefix + META))
        info = wire.Message(graph.string(_META_INFO_DEF))
        return info.string(_TENSORFLOW_VERSION).decode() or None
    except (OSError, *buffers.PARSE_ERRORS):
        return None


def check_replaceable(prefix: str, overwrite: bool = True) -> None:
    # Data without an index may still be someone's only copy.
    for suffix in (INDEX, DATA, META):
        atomic.check_replaceable(prefix + suffix, overwrite)
    state_file.check_replaceable(os.path.dirname(prefix))


def write(prefix: str, weights: Checkpoint, meta_graph: bytes | None, overwrite: bool) -> None:
    encoded = bundle.encode(weights)
    if meta_graph is None:
        check_replaceable(prefix, overwrite)  # before the seconds that TensorFlow takes to start
        meta_graph = meta_file.variables_graph(weights)
    index, data, meta, spare = prefix + INDEX, prefix + DATA, prefix + META, prefix + _SPARE_DATA
    with atomic.locked(index), contextlib.ExitStack() as stage:
        check_replaceable(prefix, overwrite)
        shards_before = _shard_count(files.read_or_empty(index))
        new_meta = files.read_or_empty(meta) != meta_graph

        # All that can fill the disk comes before the first rename.
        staged_data = stage.enter_context(atomic.staged(data, encoded.data))
        stage.enter_context(atomic.staged(index, [encoded.encode_index(shard_count=1)]))
        if new_meta:
            stage.enter_context(atomic.staged(meta, [meta_graph]))

        if shards_before == 1:  # the old index names the very data file that is about to be replaced
            atomic.discard(spare)
            atomic.duplicate(staged_data, spare)
            stage.enter_context(atomic.staged(spare, [encoded.encode_index(shard_count=2)]))
            atomic.commit(index, staged_as=spare)
        if new_meta:
            atomic.commit(meta)
        atomic.commit(data)
        atomic.commit(index)

        # Remove the old save's other shards, and what a killed writer may have left.
        old_shards = [bundle.shard_suffix(shard, shards_before) for shard in range(shards_before)]
        for suffix in {_SPARE_DATA, *old_shards} - {DATA}:
            atomic.discard(prefix + suffix)
        for unused in (meta, spare):
            atomic.unstage(unused)
        state_file.add(prefix)


def _shard_count(index: bytes) -> int:
    """How many data files an index names; 0 if there is no index or a damaged one."""
    try:
        return min(bundle.shard_count(index), _MAX_SHARDS)
    except table.NeedsTensorFlow:  # nearly all have one
        return 1
    except (CheckpointError, *buffers.PARSE_ERRORS):
        return 0
