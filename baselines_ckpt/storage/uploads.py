"""Put a local file at a URL, so that a reader finds the old content or the new, and success means that it is there.

An object store does that by itself. Any other backend gets the file under a name of its own, and then a rename. Each
writer first deletes what earlier ones left, so a rename that was given up on has nothing to move if it comes late.
"""

from __future__ import annotations

import contextlib
import os
import posixpath

from ..errors import Unreachable
from . import scratch, time_limit, urls
from .backends import Backend, Unanswered

#: What a listing is allowed for in the time limit.
LISTING_BYTES = 2 * time_limit.MEGABYTE


def send(local: str, backend: Backend) -> None:
    size = os.path.getsize(local)
    if not backend.is_object_store:
        _send_and_rename(local, size, backend)
    elif _is_zonal(backend):
        partial, _ = scratch.names(backend.path, "partial")
        backend.call("put_file", local, partial, size=size)
        backend.call("mv_file", partial, backend.path)
    else:
        backend.call("put_file", local, backend.path, size=size)


def may_step_aside(backend: Backend) -> bool:
    """Whether a file may be under its name of ``scratch.previous``, during an upload or after a broken one."""
    return backend.can_rename and not backend.is_object_store and backend.scheme not in urls.WEB


def _is_zonal(backend: Backend) -> bool:
    """In such a bucket of Google's, an upload empties the old object as it begins."""
    return backend.scheme in ("gs", "gcs") and (backend.details(backend.path) or {}).get("storageClass") == "RAPID"


def _send_and_rename(local: str, size: int, backend: Backend) -> None:
    path, folder = backend.path, posixpath.dirname(backend.path)
    backend.call("makedirs", folder, exist_ok=True)
    names = _file_names(backend, folder)
    for name in names:
        if scratch.is_unique_partial(name, path):
            delete(backend, posixpath.join(folder, name))

    partial = scratch.unique_partial(path)
    backend.call("put_file", local, partial, size=size)
    if backend.call("info", partial)["size"] != size:
        raise Unreachable(f"cannot write {backend.url}: only a part of it arrived; check that the store has room")

    previous = scratch.previous(path)
    if not backend.can_rename:
        backend.call("cp_file", partial, path, size=size)
        delete(backend, partial)
    elif not _renamed(backend, partial, path):
        # HDFS and SMB do not rename onto a file. Readers look for ``previous`` while the path is free.
        if backend.details(path) is not None:
            delete(backend, previous)
            backend.call("mv", path, previous)
        backend.call("mv", partial, path)
        if backend.details(partial) is not None:
            raise Unreachable(f"cannot write {backend.url}: the store did not rename the upload; check your rights")
        delete(backend, previous)
    elif posixpath.basename(previous) in names:
        delete(backend, previous)


def _file_names(backend: Backend, folder: str) -> list[str]:
    try:
        entries = backend.call("ls", folder, detail=True, size=LISTING_BYTES)
    except FileNotFoundError:  # some have no empty folders
        return []
    kinds = {posixpath.basename(entry["name"].rstrip("/")): entry["type"] for entry in entries}
    if kinds.get(posixpath.basename(backend.path)) == "directory":  # a rename would move the file into it
        raise Unreachable(f"cannot write {backend.url}: it is a folder; choose another path")
    return list(kinds)


def _renamed(backend: Backend, path: str, new_path: str) -> bool:
    """Some backends refuse with an error, and some without a word."""
    try:
        backend.call("mv", path, new_path)
    except Unanswered:
        raise
    except Unreachable:
        if backend.details(path) is None or backend.details(new_path) is None:
            raise
        return False
    return backend.details(path) is None


def delete(backend: Backend, path: str) -> None:
    # Asked first, because FTP and SMB have errors of their own for a missing file.
    if backend.is_object_store or backend.details(path) is not None:
        with contextlib.suppress(FileNotFoundError):
            backend.call("rm_file", path)
