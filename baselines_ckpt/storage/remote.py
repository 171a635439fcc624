"""Files at URLs. A missing one raises FileNotFoundError, and every other failure is ``Unreachable``."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import tempfile
import threading
from typing import Any, BinaryIO, Callable, Iterator, Mapping, NamedTuple, TypeVar

from ..errors import CheckpointError, Unreachable, warn
from . import backends, scratch, time_limit, uploads, urls
from .backends import Backend

Result = TypeVar("Result")

_TIME_KEYS = ("LastModified", "mtime", "updated", "last_modified", "created")
# What the backends tell of a file that changes when it is replaced, and not when it is read.
_VERSION_KEYS = (*_TIME_KEYS, "size", "ETag", "etag", "generation", "ino", "fileId", "modificationTime", "modify")
_READ_ATTEMPTS = 10
# An object store's backend fetches this much in one request, which sees one version.
_ONE_REQUEST_BYTES = 5 * time_limit.MEGABYTE
# What the time limit allows for when a web server does not tell a file's size.
_UNTOLD_BYTES = 100 * time_limit.MEGABYTE

#: The local file that holds what is staged for each URL.
_staged: dict[str, str] = {}
#: The thread that is writing each URL.
_writers: dict[str, int] = {}
_writer_left = threading.Condition()
#: The URLs of which a change was given up on, and may yet take effect.
_in_doubt: set[str] = set()


class Status(NamedTuple):
    is_folder: bool
    size: int
    #: In nanoseconds, or 0 if the backend does not tell. S3 counts whole seconds.
    modified: int


def status(url: str) -> Status | None:
    """None if nothing has this name."""
    try:
        _, details = _find(Backend("reach", url))
    except FileNotFoundError:
        return None
    return Status(details["type"] == "directory", details.get("size") or 0, _nanoseconds(details))


def _find(backend: Backend) -> tuple[str, Mapping[str, Any]]:
    """The path that holds the URL's content just now, and its details."""
    paths = [backend.path]
    if uploads.may_step_aside(backend):
        paths += [scratch.previous(backend.path), backend.path]  # again, as the writer may have finished meanwhile
    for path in paths:
        details = backend.details(path)
        if details is not None:
            return path, details
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), backend.url)


def _nanoseconds(details: Mapping[str, Any]) -> int:
    for key in _TIME_KEYS:
        moment = details.get(key)
        if hasattr(moment, "timestamp"):
            moment = details[key].timestamp()
        if isinstance(moment, (int, float)):
            return int(moment * 1e9)
    return 0


def listing(folder: str) -> dict[str, bool]:
    """Each name in a folder, and whether it is a folder too. The backend joins the pages of a long listing."""
    backend = Backend("list", folder)
    try:
        entries = backend.call("ls", backend.path, detail=True, size=uploads.LISTING_BYTES)
    except FileNotFoundError:
        if backend.is_object_store:
            _check_bucket(urls.root(folder))
        raise
    names = {}
    for entry in entries:
        inner = entry["name"].strip("/")
        if inner != backend.path.strip("/"):  # the empty object by which a web console marks a folder
            name = inner.rpartition("/")[2]
            stepped_aside = uploads.may_step_aside(backend) and scratch.PREVIOUS.fullmatch(name)
            names[stepped_aside["name"] if stepped_aside else name] = entry["type"] == "directory"
    return names


def _check_bucket(url: str) -> None:
    """A mistyped bucket must not look like a folder that has no saves yet."""
    bucket = Backend("reach", url)
    try:
        # Without the right to read a bucket's own details, gcsfs has none for an empty one. It can still list it.
        if bucket.details(bucket.path) is None:
            bucket.call("ls", bucket.path, detail=True)
    except FileNotFoundError:
        raise Unreachable(f"there is no bucket {url}; check its name, or create it") from None
    except backends.Forbidden:  # credentials are often good for one prefix only
        pass


def _one_version(backend: Backend, fetch: Callable[[str, int], Result]) -> Result:
    """Call ``fetch`` with the file's path and size until no writer has replaced the file meanwhile.

    The backends fetch a file in ranges, and would join those of two versions without a word.
    """
    for _ in range(_READ_ATTEMPTS):
        path, details = _find(backend)
        size = _UNTOLD_BYTES if details.get("size") is None else details["size"]
        try:
            result = fetch(path, size)
        except backends.Unanswered:
            raise
        except (Unreachable, FileNotFoundError):
            if _is_unchanged(backend, path, details):
                raise
            continue
        in_one_request = backend.scheme in urls.WEB or (backend.is_object_store and size <= _ONE_REQUEST_BYTES)
        if in_one_request or _is_unchanged(backend, path, details):
            return result
    raise Unreachable(f"cannot read {backend.url}, as it was replaced during each of {_READ_ATTEMPTS} tries; try later")


def _is_unchanged(backend: Backend, path: str, before: Mapping[str, Any]) -> bool:
    now = backend.details(path)
    return now is not None and all(now.get(key) == before.get(key) for key in _VERSION_KEYS)


def read(url: str) -> bytes:
    backend = Backend("read", url)
    return _one_version(backend, lambda path, size: backend.call("cat_file", path, size=size))


def read_part(url: str, size: int, from_end: bool = False) -> bytes:
    backend = Backend("read", url)

    def fetch(path: str, length: int) -> bytes:
        if length <= size or length == _UNTOLD_BYTES:  # S3 refuses any range of an empty object
            return bytes(backend.call("cat_file", path, size=length))
        start = length - size if from_end else 0
        sent = length if backend.scheme in urls.WEB else size  # a plain web server ignores a range
        return bytes(backend.call("cat_file", path, start=start, end=start + size, size=sent))

    content = _one_version(backend, fetch)
    return content[-size:] if from_end else content[:size]


@contextlib.contextmanager
def downloaded(url: str) -> Iterator[BinaryIO]:
    backend = Backend("read", url)
    with _temporary_folder() as folder:
        local = os.path.join(folder, "download")
        _one_version(backend, lambda path, size: backend.call("get_file", path, local, size=size))
        with open(local, "rb") as file:
            yield file


@contextlib.contextmanager
def _temporary_folder() -> Iterator[str]:
    folder = tempfile.mkdtemp(prefix="baselines_ckpt-")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)  # Windows keeps a file that a stuck call has open


@contextlib.contextmanager
def locked(url: str) -> Iterator[None]:
    """Keep this process's threads apart. There is no lock that another process would see."""
    thread = threading.get_ident()
    with _writer_left:
        if _writers.get(url) == thread:
            raise CheckpointError(f"cannot write {url} from inside another save to it; wait until that has returned")
        _writer_left.wait_for(lambda: url not in _writers)
        _writers[url] = thread
    try:
        yield
    finally:
        with _writer_left:
            _writers.pop(url, None)
            _writer_left.notify_all()


@contextlib.contextmanager
def staged(url: str) -> Iterator[str]:
    """The local file to fill for ``commit``. fsspec's own file objects would publish half a save after an error."""
    with _temporary_folder() as folder:
        _staged[url] = os.path.join(folder, "upload")
        try:
            yield _staged[url]
        finally:
            _staged.pop(url, None)


def commit(url: str, staged_as: str) -> None:
    upload(_staged[staged_as], url)


def upload(local: str, url: str) -> None:
    with _changing("write", url) as backend:
        uploads.send(local, backend)


def copy(source: str, url: str) -> None:
    """From a local file, or from another URL of the same backend."""
    if not urls.is_url(source):
        upload(source, url)
        return
    original = Backend("read", source)
    # Azure's backend only starts a copy, and a zonal bucket of Google's makes none.
    if original.is_object_store and original.scheme not in backends.AZURE:
        path, details = _find(original)
        with contextlib.suppress(backends.Unsupported), _changing("write", url) as backend:
            backend.call("cp_file", path, backend.path, size=details["size"])
            return
    with downloaded(source) as file:
        upload(file.name, url)


def discard(url: str) -> None:
    with _changing("delete", url) as backend:
        if uploads.may_step_aside(backend):
            uploads.delete(backend, scratch.previous(backend.path))
        uploads.delete(backend, backend.path)


@contextlib.contextmanager
def _changing(verb: str, url: str) -> Iterator[Backend]:
    """A request that has reached a store cannot be called back, so the change after one without an answer warns."""
    if urls.scheme(url) in urls.WEB:
        raise Unreachable(f"cannot {verb} {url}, as {urls.scheme(url)}:// is only read; name a bucket or a local path")
    backend = Backend(verb, url)
    try:
        yield backend
    except FileNotFoundError as error:
        raise Unreachable(f"cannot {verb} {url} ({error.strerror}); check the URL") from None
    except backends.Unanswered:
        if backend.is_object_store or verb == "delete":  # or else the next upload leaves it nothing to rename
            _in_doubt.add(url)
        raise
    if url in _in_doubt and verb == "write":
        _in_doubt.discard(url)
        warn(
            f"{url} is written, but an earlier change to it got no answer. If the store still carries that out, it "
            "undoes this one; save once more, or under another name"
        )


def _forget_in_child() -> None:
    global _writer_left
    _writer_left = threading.Condition()
    _writers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_child)
