"""Files at URLs, through fsspec, which is imported only here and only once a URL is used.

A file that is not there raises FileNotFoundError, as on a disk. Every other failure is ``Unreachable``, which is no
OSError, so that no caller can take a dropped connection for an empty folder or a damaged save.
"""

from __future__ import annotations

import contextlib
import errno
import os
import tempfile
import threading
from typing import Any, BinaryIO, Iterator, Mapping, NamedTuple, Sequence

from typing_extensions import Protocol

from ..errors import CheckpointError, Unreachable, install_advice
from . import scratch, urls

_EXTRAS = {"s3": ("s3fs", "s3"), "s3a": ("s3fs", "s3"), "gs": ("gcsfs", "gcs"), "gcs": ("gcsfs", "gcs")}
# These show an upload only once it is whole, and have no folders to make. Any other backend gets a rename.
_OBJECT_STORES = (*_EXTRAS, "az", "abfs", "abfss")
_TIME_KEYS = ("LastModified", "mtime", "updated", "last_modified", "created")

#: The local file that holds what is staged for each URL.
_staged: dict[str, str] = {}
#: The thread that is writing each URL.
_writers: dict[str, int] = {}
_writer_left = threading.Condition()


class _FileSystem(Protocol):
    def info(self, path: str) -> Mapping[str, Any]: ...
    def ls(self, path: str, detail: bool) -> Sequence[Mapping[str, Any]]: ...
    def cat_file(self, path: str, start: int | None = None, end: int | None = None) -> bytes: ...
    def get_file(self, path: str, local: str) -> None: ...
    def put_file(self, local: str, path: str) -> None: ...
    def cp_file(self, path: str, new_path: str) -> None: ...
    def mv(self, path: str, new_path: str) -> None: ...
    def rm_file(self, path: str) -> None: ...
    def makedirs(self, path: str, exist_ok: bool) -> None: ...
    def invalidate_cache(self) -> None: ...


class Status(NamedTuple):
    is_folder: bool
    size: int
    #: In nanoseconds, or 0 if the backend does not tell. S3 counts whole seconds.
    modified: int


def _backend(url: str) -> tuple[_FileSystem, str]:
    """The file system of a URL, and the URL's path in it."""
    scheme = urls.scheme(url)
    options = {"use_listings_cache": False} if scheme in _OBJECT_STORES else {}
    try:
        from fsspec.core import url_to_fs

        system, path = url_to_fs(urls.with_secrets(url), **options)
    except ImportError as error:
        if scheme not in _EXTRAS:
            raise Unreachable(f"{url} needs fsspec and its backend for {scheme}:// ({error}); install them") from None
        package, extra = _EXTRAS[scheme]
        raise Unreachable(f"{url} needs {package} ({error}); {install_advice(extra)}") from None
    if urls.password(url) and scheme in _OBJECT_STORES:
        raise Unreachable(f"{scheme}:// takes no keys in the URL; put them in the backend's own configuration")
    system.invalidate_cache()  # another machine may have written since the last listing
    return system, path


@contextlib.contextmanager
def _access(verb: str, url: str) -> Iterator[tuple[_FileSystem, str]]:
    """The backends' errors have no common base. None is chained, as a traceback would show the URL's secrets."""
    try:
        yield _backend(url)
    except CheckpointError:
        raise
    except Exception as error:
        if isinstance(error, FileNotFoundError) and verb != "write":
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), url) from None
        reason = urls.without_secrets(f"{type(error).__name__}: {error}", url)
        raise Unreachable(f"cannot {verb} {url} ({reason}); check the URL, the network and your credentials") from None


def status(url: str) -> Status | None:
    """None if nothing has this name."""
    try:
        with _access("reach", url) as (system, path):
            details = system.info(path)
    except FileNotFoundError:
        return None
    return Status(details["type"] == "directory", details.get("size") or 0, _nanoseconds(details))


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
    try:
        with _access("list", folder) as (system, path):
            entries = system.ls(path, detail=True)
    except FileNotFoundError:
        _check_bucket(folder)
        raise
    names = {}
    for entry in entries:
        inner = entry["name"].strip("/")
        if inner != path.strip("/"):  # the empty object by which a web console marks a folder
            names[inner.rpartition("/")[2]] = entry["type"] == "directory"
    return names


def _check_bucket(url: str) -> None:
    """A mistyped bucket must not look like a folder that has no saves yet."""
    if urls.scheme(url) not in _OBJECT_STORES:
        return
    with _access("reach", urls.root(url)) as (system, bucket):
        try:
            system.info(bucket)
        except FileNotFoundError:
            raise Unreachable(f"there is no bucket {urls.root(url)}; check its name, or create it") from None
        except PermissionError:  # credentials are often good for one prefix only
            pass


def read(url: str) -> bytes:
    with _access("read", url) as (system, path):
        return system.cat_file(path)


def read_part(url: str, size: int, from_end: bool = False) -> bytes:
    with _access("read", url) as (system, path):
        length = system.info(path).get("size")
        if length is None or length <= size:  # S3 refuses any range of an empty object
            content = system.cat_file(path)
        else:
            start = length - size if from_end else 0
            content = system.cat_file(path, start=start, end=start + size)
    return content[-size:] if from_end else content[:size]  # a plain web server ignores a range


@contextlib.contextmanager
def downloaded(url: str) -> Iterator[BinaryIO]:
    with tempfile.TemporaryDirectory(prefix="baselines_ckpt-") as folder:
        local = os.path.join(folder, "download")
        with _access("read", url) as (system, path):
            system.get_file(path, local)
        with open(local, "rb") as file:
            yield file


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
    with tempfile.TemporaryDirectory(prefix="baselines_ckpt-") as folder:
        _staged[url] = os.path.join(folder, "upload")
        try:
            yield _staged[url]
        finally:
            _staged.pop(url, None)


def commit(url: str, staged_as: str) -> None:
    upload(_staged[staged_as], url)


def upload(local: str, url: str) -> None:
    if urls.scheme(url) in urls.WEB:
        raise Unreachable(f"cannot write {url}, as {urls.scheme(url)}:// is only read; name a bucket or a local path")
    with _access("write", url) as (system, path):
        if urls.scheme(url) in _OBJECT_STORES:
            system.put_file(local, path)
        else:
            partial, _ = scratch.names(path, "partial")
            system.makedirs(os.path.dirname(path), exist_ok=True)
            system.put_file(local, partial)
            system.mv(partial, path)


def copy(source: str, url: str) -> None:
    """From a local file, or from another URL of the same backend."""
    if not urls.is_url(source):
        upload(source, url)
    elif urls.scheme(url) in _OBJECT_STORES:
        with _access("write", url) as (system, path):
            system.cp_file(_backend(source)[1], path)
    else:
        with downloaded(source) as file:
            upload(file.name, url)


def discard(url: str) -> None:
    with contextlib.suppress(FileNotFoundError), _access("delete", url) as (system, path):
        system.rm_file(path)


def _forget_in_child() -> None:
    global _writer_left
    _writer_left = threading.Condition()
    _writers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_child)
