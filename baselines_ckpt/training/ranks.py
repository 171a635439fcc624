"""Keep the processes of an MPI job in step. Without MPI there is one rank, and all of this is trivial."""

from __future__ import annotations

import contextlib
import sys
from typing import Callable, Iterator, TypeVar

from typing_extensions import Protocol

from ..errors import CheckpointError

Value = TypeVar("Value")


class _Communicator(Protocol):
    def Get_rank(self) -> int: ...
    def Get_size(self) -> int: ...
    def allgather(self, value: Value) -> list[Value]: ...
    def bcast(self, value: Value | None) -> Value: ...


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


def from_each(value: Value) -> list[Value]:
    """What each rank has passed, in the order of the ranks."""
    world = _world()
    return [value] if world is None else world.allgather(value)


def highest(*numbers: int) -> list[int]:
    """For each argument, the highest that any rank has passed."""
    return [max(column) for column in zip(*from_each(numbers))]


def wait_for_all() -> None:
    from_each(None)


def on_root(action: Callable[[], Value]) -> Value:
    """Run ``action`` on rank 0, and give every rank its result or its error."""
    world = _world()
    if world is None:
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
    except (Exception, KeyboardInterrupt):
        if not is_alone():
            from mpi4py.run import set_abort_status

            set_abort_status(1)
        raise
