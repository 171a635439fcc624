"""Wait for a call to a store only while the store shows signs of life.

A blocked socket cannot be interrupted, so the call runs on a daemon thread, which neither a later call nor Python's
exit waits for. The backends report progress in steps of up to 100 MB or not at all. So during a long transfer we ask
the store a small question now and then, and its answers tell a slow link from a dead one.
"""

from __future__ import annotations

import contextlib
import math
import os
import queue
import sys
import threading
from concurrent.futures import Future, wait
from typing import Any, Callable, TypeVar

from ..errors import CheckpointError

Result = TypeVar("Result")

VARIABLE = "BASELINES_CKPT_TIMEOUT"
MEGABYTE = 10**6
_DEFAULT_SECONDS = 20
# Time is counted in these parts of the limit, and not by the clock, which runs on while a job is suspended.
_TICKS = 20
_TICKS_BEFORE_PING = 5

#: The inboxes of the threads that have no call. They are kept because fsspec opens a connection for each thread.
_idle: list[queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]]] = []
_has_given_up = False


class NoAnswer(Exception):
    """We have stopped waiting. The store may still do what it was asked."""


def seconds() -> float:
    typed = os.environ.get(VARIABLE) or _DEFAULT_SECONDS
    with contextlib.suppress(ValueError):
        if 0 < float(typed) < math.inf:
            return float(typed)
    raise CheckpointError(f"{VARIABLE} is {typed!r}; set it to a number of seconds above 0")


def run(call: Callable[[], Result], size: int, ping: Callable[[], object]) -> Result:
    """The store has the limit to answer ``call`` or a ``ping``, and the limit once more for each MB of ``size``."""
    global _has_given_up
    tick = seconds() / _TICKS
    answer = _start(call)
    if answer is None:
        if _has_given_up:
            raise NoAnswer("no answer earlier, and Python is exiting")
        return call()

    waited = silent = 0
    pong = None
    while not wait([answer], tick).done:
        waited, silent = waited + 1, silent + 1
        if pong is not None and pong.done():  # a refusal is a sign of life too
            silent, pong = 0, None
        if silent >= _TICKS or waited >= _TICKS * (1 + size / MEGABYTE):
            _has_given_up = True
            raise NoAnswer(f"no answer in {waited * tick:g} s")
        if size and pong is None and silent >= _TICKS_BEFORE_PING:
            pong = _start(ping)
            if pong is None:  # we cannot ask, so only the size sets a limit
                silent = 0
    return answer.result()


def _start(call: Callable[[], Result]) -> Future[Result] | None:
    """None if no thread can be had. Python 3.12.0 to 3.12.2 start none once the main thread has ended."""
    if sys.is_finalizing():  # daemon threads run no more
        return None
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        try:
            threading.Thread(target=_serve, args=[inbox], name="baselines_ckpt store", daemon=True).start()
        except RuntimeError:
            return None
    answer: Future[Result] = Future()
    inbox.put((call, answer))
    return answer


def _serve(inbox: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]]) -> None:
    while True:
        call, answer = inbox.get()
        settle: Callable[[Any], None]
        try:
            settle, outcome = answer.set_result, call()
        except BaseException as error:
            settle, outcome = answer.set_exception, error
        _idle.append(inbox)  # first, so that the caller's next call finds this thread and its connection
        settle(outcome)
        del call, answer, settle, outcome  # which may hold a whole save


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
