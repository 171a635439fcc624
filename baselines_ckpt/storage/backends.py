"""Call fsspec, which is imported only here and only once a URL is used. Every call has a time limit.

A file that is not there raises FileNotFoundError, as on a disk. Every other failure is ``Unreachable``, which is no
OSError, so that no caller can take a dropped connection for an empty folder or a damaged save.
"""

from __future__ import annotations

import errno
import inspect
import os
from concurrent.futures import Future
from typing import Any, Mapping

from ..errors import Unreachable, install_advice
from . import time_limit, urls

_EXTRAS = {"s3": ("s3fs", "s3"), "s3a": ("s3fs", "s3"), "gs": ("gcsfs", "gcs"), "gcs": ("gcsfs", "gcs")}
AZURE = ("az", "abfs", "abfss")
_OBJECT_STORES = (*_EXTRAS, *AZURE)
_NO_FILE = os.strerror(errno.ENOENT)


class Unanswered(Unreachable):
    """The time limit has passed. A store that has the whole request may still carry it out."""


class Forbidden(Unreachable):
    """The credentials do not allow it."""


class Unsupported(Unreachable):
    """The backend has no such operation."""


class Backend:
    """The file system of one URL. ``verb`` says, in errors, what the calls are for.

    Attributes:
        path: what the file system calls the URL.
        is_object_store: whether it has buckets and no folders, and shows an upload only once that is whole.
    """

    def __init__(self, verb: str, url: str) -> None:
        self.url, self.scheme, self._verb = url, urls.scheme(url), verb
        self.is_object_store = self.scheme in _OBJECT_STORES
        if urls.password(url) and self.is_object_store:
            raise Unreachable(f"{self.scheme}:// takes no keys in the URL; put them in the backend's own configuration")
        try:
            import fsspec

            # These are the steps of fsspec's url_to_fs, which would also split the URL at each "::".
            self._class = fsspec.get_filesystem_class(self.scheme)
            self._options = self._class._get_kwargs_from_urls(urls.with_secrets(url))
            self.path: str = self._class._strip_protocol(urls.with_secrets(url))
        except Exception as error:
            raise self._translated(error) from None
        if "?" in url and "?" not in self.path:
            raise Unreachable(f"cannot {verb} {url}, as {self.scheme}:// ends a name at its '?'; choose another name")
        if self.is_object_store:
            self._options["use_listings_cache"] = False
        #: fsspec's own ``mv`` copies and deletes, and takes brackets for a pattern.
        self.can_rename = self._class.mv is not fsspec.AbstractFileSystem.mv

    def call(self, method: str, *arguments: object, size: int = 0, **options: object) -> Any:
        """Call a method of the file system, which is to move about ``size`` bytes."""
        ended: Future[None] = Future()
        try:
            return time_limit.run(
                lambda: self._call(ended, method, *arguments, **options),
                size,
                ping=lambda: self._call(ended, "info", self.path),
            )
        except time_limit.NoAnswer as error:
            advice = f"check the URL and the network, or allow more seconds in {time_limit.VARIABLE}"
            raise Unanswered(f"cannot {self._verb} {self.url} ({error}); {advice}") from None
        finally:
            ended.set_result(None)

    def details(self, path: str) -> Mapping[str, Any] | None:
        """None if nothing has this name."""
        try:
            return dict(self.call("info", path))
        except FileNotFoundError:
            return None

    def _call(self, ended: Future[None], method: str, *arguments: object, **options: object) -> Any:
        try:
            system = self._class(**self._options)  # fsspec keeps it for the next call; making one may connect
            system.invalidate_cache()  # another machine may have written since the last listing
            if ended.done():
                return None
            function = getattr(system, method)
            if not inspect.iscoroutinefunction(inspect.unwrap(function)):
                return function(*arguments, **options)

            import asyncio

            # Left to itself, an async backend would send an abandoned upload again, minutes later.
            coroutine = getattr(system, "_" + method)(*arguments, **options)
            task = asyncio.run_coroutine_threadsafe(coroutine, system.loop)
            ended.add_done_callback(lambda _: task.cancel())
            return task.result()
        except Exception as error:
            raise self._translated(error) from None

    def _translated(self, error: Exception) -> Exception:
        """The backends' errors have no common base. None is chained, as a traceback would show the URL's secrets."""
        if isinstance(error, ImportError):
            if self.scheme not in _EXTRAS:
                needs = f"fsspec and its backend for {self.scheme}://"
                return Unreachable(f"{self.url} needs {needs} ({error}); install them")
            package, extra = _EXTRAS[self.scheme]
            return Unreachable(f"{self.url} needs {package} ({error}); {install_advice(extra)}")

        cause = error.__cause__
        if self.scheme in urls.WEB and isinstance(cause, Exception) and not hasattr(cause, "status"):
            error = cause  # fsspec reports a web server that it cannot reach as a missing file
        reason = urls.without_secrets(f"{type(error).__name__}: {error}", self.url)
        if isinstance(error, FileNotFoundError):
            return FileNotFoundError(errno.ENOENT, reason if self._verb == "write" else _NO_FILE, self.url)
        message = f"cannot {self._verb} {self.url} ({reason}); check the URL, the network and your credentials"
        if isinstance(error, PermissionError) or str(error).startswith("Forbidden"):  # gcsfs's is a plain OSError
            return Forbidden(message)
        return Unsupported(message) if isinstance(error, NotImplementedError) else Unreachable(message)
