"""The ``with`` block of a training run, and who gets it: a ``learn``, a loop of the program's own, or a child."""

from __future__ import annotations

import atexit
import contextlib
import contextvars
import os
import sys
from types import TracebackType
from typing import Iterator

from ..errors import CheckpointError, warn
from ..run_record import RunRecord
from . import children, lease, own_loop, ranks
from .settings import Settings

_entered: contextvars.ContextVar[Run | None] = contextvars.ContextVar("run", default=None)
#: The run of an ancestor, in a process that has no block of its own.
_inherited: Run | None = None


class Run(Settings):
    """Save the training that happens inside the block: as it goes, when it is stopped and when it ends.

    That is the first of Baselines' ``learn`` functions or else a loop of the program's own, here or in a child process.

    >>> with baselines_ckpt.Run("~/models/pong", save_every=100_000, keep_last=2, keep_best=3, resume=True):
    ...     model = ppo2.learn(network="cnn", env=env, total_timesteps=10**7)

    Args:
        save_path: the path or URL of the last save. With None nothing is saved, and ``save_format`` and
            ``policy_only`` only set the defaults of ``model.save``.
        save_every: steps between periodic saves, which go into ``SAVE_PATH.snapshots``.
        keep_last, keep_best: how many of those to keep. With neither, all are kept.
        resume: go on with the newest experiment at ``save_path``, if there is one.
        save_format: the format of every save of the run.
        policy_only: leave out what only training needs.
        total_timesteps: end the run at this step, counted over all its starts.
        load_path: the save to start from, unless the run resumes.
        normalize: a file with the statistics of observations that belong to ``load_path``.
    """

    def __enter__(self) -> Run:
        if _entered.get() is not None:
            raise CheckpointError("a Run is already open; give the flags of a run, or use Run, but not both")
        _leave_inherited(None)
        self._open(None)
        self._token = _entered.set(self)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        _entered.reset(self._token)
        self._close(error)
        return isinstance(error, own_loop.TotalReached) and ranks.is_alone()

    def _open(self, inherited_claims: children.Claims | None) -> None:
        self._taken, self._prelude, self._process = False, None, os.getpid()
        self._loop: own_loop.OwnLoop | None = None
        with contextlib.ExitStack() as held:
            # Now, as the script is about to empty its log files, which may be those of a job that still runs.
            if self.save_path and ranks.may_be_root():
                held.enter_context(lease.held(self.save_path, is_inherited=inherited_claims is not None))
            if self.save_path or self.total_timesteps or self.load_path:
                self._claims = held.enter_context(inherited_claims or children.Claims())
                self._watch(held, None)
            self._held = held.pop_all()

    def _watch(self, held: contextlib.ExitStack, built_by: RunRecord | None) -> None:
        self._loop = own_loop.OwnLoop(self, self._claims, built_by)
        held.callback(self._loop.leave)
        self._loop.enter(_in_child)

    def _close(self, error: BaseException | None) -> None:
        if os.getpid() != self._process:  # a forked child has come to the end of its parent's block
            return
        loop, self._loop = self._loop, None  # it holds the program's model
        with self._held:
            if loop is not None and not self._taken:
                loop.end(error)


def entered() -> Run | None:
    return _entered.get() or _inherited


def take() -> Run | None:
    """The open Run, for the first ``learn`` that asks. A second would overwrite the saves of the first."""
    run = entered()
    if run is None:
        return None
    was_taken, run._taken = run._taken, True
    if not was_taken and (run._loop is None or run._loop.give_way()):
        return run
    if run.save_path:
        warn(f"only the first learn of a Run is saved to {run.save_path}; give this one a Run of its own")
    return None


def give_back(run: Run, record: RunRecord) -> None:
    """The ``learn`` has only built its model, which a loop of the program's own may go on to train."""
    if run._loop is not None:
        run._taken = False
        run._watch(run._held, record)


def inherit() -> None:
    """In a Python process that starts afresh: take part in an ancestor's run, until the process ends."""
    _join_inherited()
    atexit.register(lambda: _leave_inherited(getattr(sys, "last_value", None)))


@contextlib.contextmanager
def _in_child() -> Iterator[None]:
    """Around the work of a child of multiprocessing, which runs nothing at exit."""
    _entered.set(None)
    _leave_inherited(None)
    _join_inherited()
    try:
        yield
    except BaseException as error:
        _leave_inherited(error)
        raise
    _leave_inherited(None)


def _join_inherited() -> None:
    global _inherited
    offer = children.inherited_offer()
    if offer is not None:
        _inherited = Run(**offer.keywords)
        _inherited._open(offer.claims)


def _leave_inherited(error: BaseException | None) -> None:
    global _inherited
    run, _inherited = _inherited, None
    if run is not None:
        run._close(error)
