"""Turn what earlier releases have left into a journal: a tar file of the logs, or before that only the logs."""

from __future__ import annotations

import contextlib
import hashlib
import io
import itertools
import os
import tarfile
from typing import IO, Iterator, Mapping

from . import journal, kinds
from .journal import Entry, Part, Point

TAR = ".logs-at-last-save.tar"
_LINES_AT_ONCE = 1000


def from_tar(folder: str, source: str, run_id: str | None, lines: Mapping[str, int] | None) -> Point | None:
    """None unless that run, or with None any run, has left one in ``source``. ``lines`` is what its save records."""
    path = os.path.join(source, TAR)
    with contextlib.suppress(FileNotFoundError, tarfile.TarError), tarfile.open(path, "r:") as archive:
        if run_id is not None and (archive.pax_headers or {}).get("run") != run_id:
            return None

        def entries() -> Iterator[Entry]:
            for name in sorted((member.name for member in archive if member.isfile()), key=_age):
                if kinds.is_log(name) and (lines is None or name in lines):
                    file = archive.extractfile(name) or io.BytesIO()
                    yield from _entries(name, itertools.islice(file, None if lines is None else lines[name]))

        # The same name each time, as a finished run is resumed from the same save again and again.
        digest = hashlib.sha256(repr((run_id, lines)).encode()).hexdigest()
        return journal.start(folder, None, entries(), name=digest[:16].zfill(24))
    return None


def keep_if_uncopied(folder: str) -> None:
    """For the logs of the first release, which has left no copy."""
    if not os.path.isdir(folder) or os.path.exists(os.path.join(folder, TAR)) or journal.exists(folder):
        return
    names = [name for name in os.listdir(folder) if kinds.is_log(name) and os.path.isfile(os.path.join(folder, name))]

    def entries() -> Iterator[Entry]:
        for name in sorted(names, key=_age):
            with open(os.path.join(folder, name), "rb") as file:
                yield from _entries(name, file)

    if names:
        journal.start(folder, None, entries())


def _age(name: str) -> float:
    earlier = kinds.EARLIER.match(name)
    return int(earlier.group(1)) if earlier else float("inf")


def _entries(file_name: str, lines: Iterator[bytes] | IO[bytes]) -> Iterator[Entry]:
    name = kinds.EARLIER.sub("", file_name)
    if not kinds.is_log(name):
        return
    whole = (line.replace(b"\0", b"") for line in lines if line.endswith(b"\n"))
    head = b"".join(itertools.islice(whole, kinds.lines_of_head(name)))
    if kinds.is_foreign(name):
        part = Part(name, head if kinds.is_monitor(name) else file_name.encode(), head)
    else:
        part = Part(name, b"", head.rstrip(b"\r\n"))
    for block in iter(lambda: b"".join(itertools.islice(whole, _LINES_AT_ONCE)), b""):
        yield part, block
