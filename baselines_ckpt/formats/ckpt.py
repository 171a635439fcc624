"""The files of a TensorFlow checkpoint, and how one checkpoint replaces another.

No rename can replace ``.index`` and ``.data`` together. But an index names its data by the number of shards, so the
new data first appears as ``.data-00000-of-00002`` under an index that says so, and then moves to the usual name under
the final index. After every step the files are a whole checkpoint, for TensorFlow as for us.
"""

from __future__ import annotations

import contextlib
import glob
import os
import re
from pathlib import Path
from typing import Callable, Iterable

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from ..storage import atomic, files
from . import buffers, bundle, state_file, table, tensorflow, wire

INDEX, META = ".index", ".meta"
MEMBER = re.compile(r"(?s)(?P<prefix>.*)(\.index|\.meta|\.data-\d{5}-of-\d{5})")
DATA, _SPARE_DATA = bundle.shard_suffix(0, 1), bundle.shard_suffix(0, 2)
_MAX_SHARDS = 99_999


def read(prefix: str) -> Checkpoint:
    while True:
        with open(prefix + INDEX, "rb") as index:
            try:
                return decode(index.read(), prefix, buffers.read_file, glob.iglob(glob.escape(prefix) + ".data-*"))
            except (CheckpointError, FileNotFoundError):
                if files.still_at(prefix + INDEX, index):  # or else a writer has moved on, and so do we
                    raise


def decode(index: bytes, prefix: str, content: Callable[[str], memoryview], names: Iterable[str]) -> Checkpoint:
    """``content`` gives a file of the folder or the archive that has these ``names``."""
    try:
        return bundle.decode(index, lambda suffix: content(prefix + suffix))
    except table.NeedsTensorFlow as kind:
        members = (found for found in map(MEMBER.fullmatch, names) if found and found["prefix"] == prefix)
        return tensorflow.read({**{found[2]: content(found[0]) for found in members}, INDEX: index}, str(kind))


def is_table(path: str) -> bool:
    """Whether this is an index or a V1 checkpoint, which both end as a table does."""
    with open(path, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - len(table.MAGIC), 0))
        return file.read() == table.MAGIC


def tensorflow_version(prefix: str) -> str | None:
    """The release of TensorFlow that the ``.meta`` names, if there is one."""
    meta_info_def, version = 1, 5
    with contextlib.suppress(OSError, *buffers.PARSE_ERRORS):
        return str(wire.fields(wire.fields(Path(prefix + META).read_bytes())[meta_info_def][0])[version][0].decode())
    return None


def check_replaceable(prefix: str, overwrite: bool = True) -> None:
    # Data without an index may still be someone's only copy.
    for suffix in (INDEX, DATA, META):
        atomic.check_replaceable(prefix + suffix, overwrite)
    state_file.check_replaceable(os.path.dirname(prefix))


def write(prefix: str, weights: Checkpoint, meta_graph: bytes | None, overwrite: bool) -> None:
    chunks, index_for = bundle.encode(weights)
    if meta_graph is None:
        check_replaceable(prefix, overwrite)  # before the seconds that TensorFlow takes to start
        meta_graph = tensorflow.variables_graph(weights)
    index, data, meta, spare = (prefix + suffix for suffix in (INDEX, DATA, META, _SPARE_DATA))
    with atomic.locked(index), contextlib.ExitStack() as stage:
        check_replaceable(prefix, overwrite)
        shards_before = _shard_count(_content(index))
        new_meta = _content(meta) != meta_graph
        staged_data = stage.enter_context(atomic.staged(data, chunks))
        stage.enter_context(atomic.staged(index, [index_for(1)]))
        if new_meta:
            stage.enter_context(atomic.staged(meta, [meta_graph]))
        if shards_before == 1:
            atomic.discard(spare)
            atomic.duplicate(staged_data, spare)
            stage.enter_context(atomic.staged(spare, [index_for(2)]))
            atomic.commit(index, staged_as=spare)
        if new_meta:
            atomic.commit(meta)
        atomic.commit(data)
        atomic.commit(index)
        for suffix in {_SPARE_DATA, *_shards(shards_before)} - {DATA}:
            atomic.discard(prefix + suffix)
        for unused in (meta, spare):
            atomic.unstage(unused)
        state_file.add(prefix)


def _content(path: str) -> bytes:
    return Path(path).read_bytes() if os.path.exists(path) else b""


def _shard_count(index: bytes) -> int:
    """How many data files an index names; 0 if there is no index or a damaged one."""
    try:
        return min(bundle.shard_count(index), _MAX_SHARDS)
    except table.NeedsTensorFlow:  # nearly all have one
        return 1
    except (CheckpointError, *buffers.PARSE_ERRORS):
        return 0


def _shards(count: int) -> list[str]:
    return [bundle.shard_suffix(shard, count) for shard in range(count)]
