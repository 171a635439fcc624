"""Keep the processes of an MPI job in step. Without MPI there is one rank, and all of this is trivial."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import time
from typing import Callable, Iterator, TypeVar

from typing_extensions import Protocol

from ..errors import CheckpointError
from .threads import repeating

Value = TypeVar("Value")

_RANK_VARIABLES = ("PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK")
_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_FOR_AN_ANSWER = 10
_TAG = 32_719  # of our messages; MPI promises all up to 32,767

_is_apart = False


class _Communicator(Protocol):
    def Get_rank(self) -> int: ...
    def Get_size(self) -> int: ...
    def allgather(self, value: Value) -> list[Value]: ...
    def bcast(self, value: Value | None) -> Value: ...
    def Abort(self, status: int) -> None: ...
    def iprobe(self, *, tag: int) -> bool: ...
    def send(self, value: int | None, dest: int, tag: int) -> None: ...
    def recv(self, *, tag: int) -> int | None: ...


def _world() -> _Communicator | None:
    """The communicator, if Baselines has started MPI and there are other ranks."""
    mpi = sys.modules.get("mpi4py.MPI")
    world: _Communicator | None = mpi.COMM_WORLD if mpi else None
    return world if world is not None and world.Get_size() > 1 else None


def is_alone() -> bool:
    return _world() is None


def rank() -> int:
    world = _world()
    return 0 if world is None else world.Get_rank()


def is_root() -> bool:
    return rank() == 0


def launched_as() -> int:
    """Before the program has started MPI, only the launcher's variables tell the rank."""
    texts = [os.environ.get(name, "0") for name in _RANK_VARIABLES]
    return max([rank(), *(int(text) for text in texts if text.isdigit())])


def may_be_root() -> bool:
    return launched_as() == 0


def say(message: str, to_stderr: bool = False) -> None:
    if is_root():
        with contextlib.suppress(OSError):  # the terminal has gone, or the disk is full
            print(message, file=sys.stderr if to_stderr else sys.stdout, flush=True)


@contextlib.contextmanager
def apart() -> Iterator[None]:
    """In the block, a rank shares nothing with the others and never waits for them."""
    global _is_apart
    _is_apart = True
    try:
        yield
    finally:
        _is_apart = False


def from_each(value: Value) -> list[Value]:
    """What each rank has passed, in the order of the ranks."""
    world = _world()
    return [value] if world is None or _is_apart else world.allgather(value)


def highest(*numbers: int) -> list[int]:
    """For each argument, the highest that any rank has passed."""
    return [max(column) for column in zip(*from_each(numbers))]


def wait_for_all() -> None:
    from_each(None)


def on_root(action: Callable[[], Value]) -> Value:
    """Run ``action`` on rank 0, and give every rank its result or its error."""
    world = _world()
    if world is None or _is_apart:
        return action()
    outcome: Value | CheckpointError | None = None
    if is_root():
        try:
            outcome = action()
        except CheckpointError as error:
            outcome = error
    shared: Value | CheckpointError = world.bcast(outcome)
    if isinstance(shared, CheckpointError):
        raise shared
    return shared


@contextlib.contextmanager
def failing_together() -> Iterator[None]:
    """A rank that exits on an error aborts the job; otherwise the others would wait for it for ever."""
    try:
        yield
    except SystemExit:
        raise
    except (Exception, KeyboardInterrupt):
        abort_at_exit(1)
        raise


def abort_at_exit(status: int) -> None:
    if not is_alone():
        from mpi4py.run import set_abort_status

        set_abort_status(status)


def end_job_at_exit() -> None:
    """With success, and without waiting for ranks that may be waiting for this one."""
    world = _world()
    if world is not None:
        atexit.register(world.Abort, 0)
        atexit.register(sys.stdout.flush)


@contextlib.contextmanager
def calls_to_root(action: Callable[[], None]) -> Iterator[Callable[[bool], None]]:
    """Give each rank a function that has rank 0 do ``action``, whatever that is busy with. It may wait for the end."""
    line = _line_for_threads()
    if line is None:
        yield lambda wait: action() if is_root() else None
        return

    def answer() -> None:
        while line.iprobe(tag=_TAG):
            waiting_rank = line.recv(tag=_TAG)
            action()
            if waiting_rank is not None:
                line.send(None, waiting_rank, _TAG)

    def call(wait: bool) -> None:
        line.send(rank() if wait else None, 0, _TAG)
        deadline = time.monotonic() + _SECONDS_FOR_AN_ANSWER
        while wait and not line.iprobe(tag=_TAG) and time.monotonic() < deadline:
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    if is_root():
        with repeating(answer, _SECONDS_BETWEEN_LOOKS):
            yield lambda wait: action()
    else:
        yield call


def _line_for_threads() -> _Communicator | None:
    """None if there is one rank, or MPI allows only one thread."""
    mpi = sys.modules.get("mpi4py.MPI")
    return _world() if mpi and not is_alone() and mpi.Query_thread() == mpi.THREAD_MULTIPLE else None
