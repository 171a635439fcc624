"""The ``checkpoint`` file, a text proto that names a folder's newest TensorFlow checkpoint."""

from __future__ import annotations

import codecs
import os
import re
from pathlib import Path

from ..errors import CheckpointError
from ..storage import atomic

NAME = "checkpoint"
_NEWEST, _ALL = b"model_checkpoint_path", b"all_model_checkpoint_paths"
_LINE = re.compile(rb"""(%s|%s)\s*:\s*(["'])([^\r\n]*)\2""" % (_NEWEST, _ALL))
_ESCAPE = re.compile(rb"""\\([0-3][0-7]{2}|[nrt"'\\])""")
_NEEDS_ESCAPE = re.compile(rb"""[^ -~]|["'\\]""")


def claims(head: bytes) -> bool:
    return head.lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith((_NEWEST, _ALL))


def newest(path: str) -> list[str]:
    """Where the newest save may be, best first. Recorded paths are often stale, so the file's own folder leads."""
    folder = os.path.dirname(path)
    recorded = [name for key, name in _entries(Path(path).read_bytes()) if key == _NEWEST]
    places = [place for name in recorded for place in (os.path.basename(name), re.split(r"[/\\]", name)[-1], name)]
    return [os.path.join(folder, place) for place in places]


def check_replaceable(folder: str) -> None:
    path = os.path.join(folder, NAME)
    atomic.check_replaceable(path)
    if os.path.exists(path):
        with open(path, "rb") as file:
            head = file.read(64)
        if head and not claims(head):
            raise CheckpointError(f"{path} is not TensorFlow's list of checkpoints; move it, or save to another folder")


def add(prefix: str) -> None:
    """Make this the folder's newest save. Names are relative, so that the folder can move."""
    folder, name = os.path.split(prefix)
    path = Path(folder, NAME)
    with atomic.locked(str(path)):
        before = path.read_bytes() if path.exists() else b""
        listed = dict.fromkeys(os.path.basename(other) for key, other in _entries(before) if key == _ALL)
        kept = [other for other in listed if other != name and os.path.exists(os.path.join(folder, other + ".index"))]
        lines = [_line(_NEWEST, name), *(_line(_ALL, other) for other in [*kept, name])]
        if b"".join(lines) != before:
            with atomic.staged(str(path), lines):
                atomic.commit(str(path))


def _entries(content: bytes) -> list[tuple[bytes, str]]:
    return [(key, os.fsdecode(_ESCAPE.sub(_unescaped, text))) for key, _, text in _LINE.findall(content)]


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return escape[0].decode("unicode-escape").encode("latin-1")


def _line(key: bytes, name: str) -> bytes:
    return b'%s: "%s"\n' % (key, _NEEDS_ESCAPE.sub(lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(name)))
