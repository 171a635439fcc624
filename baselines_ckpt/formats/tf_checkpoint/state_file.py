"""The ``checkpoint`` file, a text proto that lists a folder's TensorFlow checkpoints and names the newest."""

from __future__ import annotations

import codecs
import os
import re
import time

from ...errors import CheckpointError
from ...storage import atomic, files
from . import v1

NAME = "checkpoint"
_NEWEST, _ALL = b"model_checkpoint_path", b"all_model_checkpoint_paths"
# A CheckpointManager adds a time for each path. It looks after only those saves that have one.
_TIMES, _LAST_PRESERVED = b"all_model_checkpoint_timestamps", b"last_preserved_timestamp"
#: A longer list is searched for deleted saves only once in this many saves, so that a full folder slows no save.
_SHORT_LIST = 100
_FEW = 8
_ESCAPE = re.compile(rb"""\\([0-3][0-7]{2}|[nrt"'\\])""")
_NEEDS_ESCAPE = re.compile(rb"""[^ -~]|["'\\]""")


def is_one(path: str) -> bool:
    try:
        return files.is_file(path) and _starts_like_one(files.head(path))
    except PermissionError:
        return False


def _starts_like_one(head: bytes) -> bool:
    return head.lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith((_NEWEST, _ALL))


def newest(path: str) -> list[str]:
    """Where the newest save may be, best first. Recorded paths are often stale, so the file's own folder leads."""
    recorded = _paths(files.read_or_empty(path), _NEWEST)
    return [files.join(os.path.dirname(path), name) for each in recorded for name in _spellings(each)]


def _spellings(recorded: str) -> list[str]:
    """A recorded path's last part, its last part if Windows wrote it, and the path itself."""
    return [os.path.basename(recorded), re.split(r"[/\\]", recorded)[-1], recorded]


def check_replaceable(folder: str) -> None:
    path = files.join(folder, NAME)
    atomic.check_replaceable(path)
    head = files.head(path) if files.is_file(path) else b""
    if head and not _starts_like_one(head):
        raise CheckpointError(f"{path} is not TensorFlow's list of checkpoints; move it, or save to another folder")


def add(prefix: str) -> None:
    """Make this the folder's newest save. Names are relative, so that the folder can move."""
    folder, name = os.path.split(prefix)
    path = files.join(folder, NAME)
    with atomic.locked(path):
        before = files.read_or_empty(path)
        after = _appended(before, name) or _with_newest(before, folder, name)
        if after != before:
            with atomic.staged(path, [after]):
                atomic.commit(path)


def _appended(content: bytes, name: str) -> bytes | None:
    """For a long list in the plain form that we write, the new content without a look at any file."""
    first_line, _, listed = content.partition(b"\n")
    count = listed.count(b"\n")
    is_plain = first_line.startswith(_NEWEST) and listed.endswith(b"\n") and listed.count(_ALL) == count
    if not is_plain or b"/" in listed or count < _SHORT_LIST:
        return None
    entry = _path_line(_ALL, name)
    if entry not in listed and count % _SHORT_LIST == 0:
        return None
    return _path_line(_NEWEST, name) + listed.replace(entry, b"") + entry


def _with_newest(content: bytes, folder: str, name: str) -> bytes:
    paths, times = _paths(content, _ALL), _numbers(content, _TIMES)
    timed = bool(times) and len(times) == len(paths)
    saves: dict[str, bytes] = {}  # each save that is still there, and its time
    present = set(files.names_in(folder)) if len(paths) > _FEW else set()  # one request in place of one for each save
    for position, recorded in enumerate(paths):
        found = recorded if recorded + ".index" in present else _still_there(folder, recorded)
        if found is not None and found != name:
            saves[found] = times[position] if timed else b""
    saves[name] = b"%r" % time.time()

    lines = [_path_line(_NEWEST, name)]
    lines += [_path_line(_ALL, save) for save in saves]
    if timed:
        lines += [b"%s: %s\n" % (_TIMES, moment) for moment in saves.values()]
    lines += [b"%s: %s\n" % (_LAST_PRESERVED, moment) for moment in _numbers(content, _LAST_PRESERVED)]
    return b"".join(lines)


def _still_there(folder: str, recorded: str) -> str | None:
    """The name under which to go on listing a save of either generation, unless it has been deleted."""
    for name in _spellings(recorded):
        prefix = files.join(folder, name)
        # An absolute path in a copied folder leads to the original, which is not this folder's to list.
        if not os.path.isabs(name) and (files.is_file(prefix + ".index") or v1.exists(prefix)):
            return name
    return None


def _paths(content: bytes, key: bytes) -> list[str]:
    quoted = re.findall(key + rb"""\s*:\s*(["'])([^\r\n]*)\1""", content)
    return [os.fsdecode(_ESCAPE.sub(_unescaped, text)) for _, text in quoted]


def _numbers(content: bytes, key: bytes) -> list[bytes]:
    return re.findall(rb"(?m)^[ \t]*" + key + rb"\s*:\s*([-+.\deE]+)", content)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return escape[0].decode("unicode-escape").encode("latin-1")


def _escaped(byte: re.Match[bytes]) -> bytes:
    return b"\\%03o" % ord(byte[0])


def _path_line(key: bytes, name: str) -> bytes:
    return b'%s: "%s"\n' % (key, _NEEDS_ESCAPE.sub(_escaped, os.fsencode(name)))
