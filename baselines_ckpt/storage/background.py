"""Run saves one after another on a thread, while their caller goes on.

One save runs and at most one waits, so there are never more than two copies of the weights. A third caller is held
before it makes its copy. Whatever touches a path first waits for the saves to it, and so does the end of the process.
"""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Callable, Iterator, NamedTuple, TypeVar

import numpy as np

from .. import signals
from . import files

Result = TypeVar("Result")

_MAX_PENDING = 2


class Buffer:
    """Memory for one save's copy. It is used again, because the first touch of new pages costs more than a copy."""

    def __init__(self) -> None:
        self._bytes = files.aligned_bytes(0)

    def of_size(self, size: int) -> np.ndarray:
        if len(self._bytes) < size:
            del self._bytes  # before its successor exists
            self._bytes = files.aligned_bytes(size)
        return self._bytes[:size]


class _Save(NamedTuple):
    path: str
    #: Set once it has landed or failed, and its future's callbacks have run.
    ended: threading.Event


_pending: list[_Save] = []
_spare_buffers: list[Buffer] = []
_submitting = threading.Lock()
_this_thread = threading.local()


def submit(path: str, prepare: Callable[[Buffer], Callable[[], Result]]) -> Future[Result]:
    """Call ``prepare`` now, to copy what is to be saved at ``path``, and the function that it returns later."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()  # so that it cannot be cancelled
    # A future's callback would wait for itself, and nothing would wait for a save that starts while Python exits.
    if _is_in_turn() or not threading.main_thread().is_alive():
        with turn(path):
            _settle(future, path, prepare(Buffer()))
        return future

    signals.before_death(wait_for_all)
    with signals.postponed(), _submitting:
        for earlier in _pending[: -(_MAX_PENDING - 1)]:
            earlier.ended.wait()
        buffer = _spare_buffers.pop() if _spare_buffers else Buffer()
        writes = [prepare(buffer)]
        save = _Save(files.resolved(path), threading.Event())

        def run() -> None:
            try:
                _this_thread.in_turn = True
                _settle(future, path, writes.pop())  # popped, so that the weights are freed as soon as it returns
            finally:
                _spare_buffers[:] = [buffer]
                _pending.remove(save)
                save.ended.set()

        _pending.append(save)
        try:
            _writer().submit(run)
        except RuntimeError:  # Python has begun to exit
            _pending.remove(save)
            with turn(path):
                _settle(future, path, writes.pop())
    return future


@functools.lru_cache(maxsize=None)
def _writer() -> ThreadPoolExecutor:
    """The thread is kept, since on a busy machine starting one holds the caller for longer than a small copy."""
    import multiprocessing.util

    # Python waits for the pool at exit, except in a child of multiprocessing before Python 3.9.
    multiprocessing.util.Finalize(None, wait_for_all, exitpriority=0)
    return ThreadPoolExecutor(1, "baselines_ckpt save")


def _settle(future: Future[Result], path: str, write: Callable[[], Result]) -> None:
    try:
        result = write()
    except BaseException as error:
        # Logged, since nobody may ever ask the future, and many scripts turn all warnings off.
        logging.getLogger(__name__).error("the background save to %s has failed: %s", path, error)
        future.set_exception(error)
    else:
        future.set_result(result)


@contextlib.contextmanager
def turn(path: str) -> Iterator[None]:
    """Wait for the saves that concern this path. Nothing in the block waits again, so it may take locks."""
    if _is_in_turn():
        yield
        return
    wait_for(path)
    with signals.postponed():
        _this_thread.in_turn = True
        try:
            yield
        finally:
            _this_thread.in_turn = False


def wait_for(path: str) -> None:
    """Wait for the saves whose path starts with this one, as in a folder, or that this one starts with."""
    if _pending and not _is_in_turn():
        wanted = files.resolved(path)
        for save in list(_pending):
            if save.path.startswith(wanted) or wanted.startswith(save.path):
                save.ended.wait()


def wait_for_all() -> None:
    for save in list(_pending):
        save.ended.wait()


def _is_in_turn() -> bool:
    return getattr(_this_thread, "in_turn", False)


def _forget_in_child() -> None:
    """The thread stays with the parent."""
    global _submitting
    _submitting = threading.Lock()
    _pending.clear()
    _writer.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_child)

# Python shuts its thread pools down before it waits for threads, and the backends of URLs need those pools. Such hooks
# run last in, first out, and the pools' own was registered by the import above. Before Python 3.9 there are none.
if hasattr(threading, "_register_atexit"):
    with contextlib.suppress(RuntimeError):  # Python is exiting already
        threading._register_atexit(wait_for_all)
