"""Offer a run to the Python processes that a program starts, and settle which of them has it.

The first process that trains claims the run, by making a file that it keeps locked. Under MPI each rank makes a claim
of its own. The process that opened the run keeps its lease, and passes a signal on to the claimants.
"""

from __future__ import annotations

import contextlib
import json
import multiprocessing.process
import os
import shutil
import signal
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, ContextManager, Iterator, Mapping, NamedTuple

from ..compat import workers
from ..storage import locks
from ..watching.patches import Method, Patches
from . import ranks, threads

_VARIABLE = "BASELINES_CKPT_RUN"

#: Gives the block in which a child works.
InChild = Callable[[], ContextManager[None]]


class Claims:
    """With no arguments, those of a run that this process opens."""

    def __init__(self, folder: str | None = None, host: str | None = None) -> None:
        self._folder = folder or tempfile.mkdtemp(prefix="baselines_ckpt-")
        self._host = host or socket.gethostname()
        self._opener = None if folder else os.getpid()
        self._held = contextlib.ExitStack()
        self._is_ours = False

    def __enter__(self) -> Claims:
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()
        self.discard()

    @property
    def is_opener(self) -> bool:
        return os.getpid() == self._opener

    def claim(self) -> bool:
        """False if another process has been first, or the run is over."""
        if self._is_ours or socket.gethostname() != self._host:  # a rank on another machine has no rival here
            return True
        try:
            with open(self._own_file(), "x", encoding="utf-8") as file:
                self._held.enter_context(locks.held(file.name))
                file.write(str(os.getpid()))
        except (FileExistsError, FileNotFoundError):
            return False
        self._is_ours = True
        return True

    def is_lost(self) -> bool:
        """Whether another process has the run."""
        return not self._is_ours and os.path.exists(self._own_file())

    def _own_file(self) -> str:
        return os.path.join(self._folder, f"rank-{ranks.launched_as()}")

    def of_others(self) -> dict[str, int]:
        """The process behind each claim's file."""
        texts = {str(path): path.read_text("utf-8") for path in Path(self._folder).glob("rank-*")}
        return {path: int(text) for path, text in texts.items() if text and int(text) != os.getpid()}

    def stop_children(self) -> None:
        """And wait for their saves. A launcher that ended first would take them with it, or leave them training."""
        claimants = self.of_others() if self.is_opener else {}
        for path, process in claimants.items():
            if sys.platform != "win32" and _is_locked(path):  # on Windows it would be killed
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGTERM)
        for path in claimants:
            with locks.held(path):
                pass

    def discard(self) -> None:
        if self.is_opener:
            shutil.rmtree(self._folder, ignore_errors=True)

    @contextlib.contextmanager
    def offered(self, keywords: Mapping[str, object], in_child: InChild) -> Iterator[None]:
        """A child of multiprocessing works inside ``in_child``. Any other finds the offer as Python starts."""
        with contextlib.ExitStack() as undoing:
            if self.is_opener:
                offer = {"prefix": sys.prefix, "keywords": keywords, "folder": self._folder, "host": self._host}
                os.environ[_VARIABLE] = json.dumps(offer)
                undoing.callback(os.environ.pop, _VARIABLE, None)
                undoing.enter_context(workers.starting_with_us())
            patches = Patches()
            patches.on_class(multiprocessing.process.BaseProcess, {"_bootstrap": _working_inside(in_child)})
            undoing.callback(patches.undo)
            yield


def _is_locked(path: str) -> bool:
    try:
        with locks.held(path, wait=False):
            return False
    except BlockingIOError:
        return True


def _working_inside(block: InChild) -> Callable[[Method], Method]:
    parent = os.getpid()

    def wrap(stock: Method) -> Method:
        def bootstrap(process: Any, *args: object, **kwargs: object) -> object:
            if process.daemon and os.getpid() != parent:  # it is forked, as the worker of a vector env may be
                threads.end_with(parent, parent)
            work = process.run

            def run() -> None:
                with block():
                    work()

            process.run = run
            return stock(process, *args, **kwargs)

        return bootstrap

    return wrap


class Offer(NamedTuple):
    keywords: dict[str, Any]
    claims: Claims


def inherited_offer() -> Offer | None:
    if _VARIABLE not in os.environ:
        return None
    offer = json.loads(os.environ[_VARIABLE])
    return Offer(offer["keywords"], Claims(offer["folder"], offer["host"]))
