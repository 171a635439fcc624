"""Keep the processes of an MPI job in step. Without MPI there is one rank, and all of this is trivial."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Callable, Iterator, TypeVar

from ..errors import CheckpointError

Result = TypeVar("Result")


def _world() -> Any:
    """The communicator, if Baselines has started MPI and there are other ranks."""
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi.COMM_WORLD if mpi and mpi.COMM_WORLD.Get_size() > 1 else None


def is_root() -> bool:
    return _world() is None or _world().Get_rank() == 0


def highest(number: int) -> int:
    return number if _world() is None else int(max(_world().allgather(number)))


def on_root(action: Callable[[], Result]) -> Result:
    """Run ``action`` on rank 0, and give every rank its result or its error."""
    if _world() is None:
        return action()
    outcome: Any = None
    if is_root():
        try:
            outcome = action()
        except CheckpointError as error:
            outcome = error
    shared: Result = _world().bcast(outcome)
    if isinstance(shared, CheckpointError):
        raise shared
    return shared


@contextlib.contextmanager
def failing_together() -> Iterator[None]:
    """A rank that exits on an error aborts the job; otherwise the others would wait for it for ever."""
    try:
        yield
    except (Exception, KeyboardInterrupt):
        if _world() is not None:
            from mpi4py.run import set_abort_status

            set_abort_status(1)
        raise
