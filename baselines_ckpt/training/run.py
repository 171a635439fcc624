"""The settings of a training run, and the ``with`` block in which they hold."""

from __future__ import annotations

import contextlib
import contextvars
from types import TracebackType

from .. import formats
from ..checkpoint import PathLike
from ..errors import CheckpointError, warn
from ..snapshots import whole_number
from ..storage import files
from . import lease, ranks

_entered: contextvars.ContextVar[Run | None] = contextvars.ContextVar("run", default=None)


class Run:
    """Save the first ``learn`` that is called inside the block: as it goes, when it is stopped and when it ends.

    >>> with baselines_ckpt.Run("~/models/pong", save_every=100_000, keep_last=2, keep_best=3, resume=True):
    ...     model = ppo2.learn(network="cnn", env=env, total_timesteps=10**7)

    Args:
        save_path: the path or URL of the last save. With None nothing is saved, and the last two arguments only
            set the defaults of ``model.save``.
        save_every: steps between periodic saves, which go into ``SAVE_PATH.snapshots``.
        keep_last, keep_best: how many of those to keep. With neither, all are kept.
        resume: go on with the newest experiment at ``save_path``, if there is one.
        save_format: the format of every save of the run.
        policy_only: leave out what only training needs.
    """

    def __init__(
        self,
        save_path: PathLike | None,
        save_every: int | None = None,
        keep_last: int | None = None,
        keep_best: int | None = None,
        resume: bool = False,
        save_format: str | None = None,
        policy_only: bool = False,
    ) -> None:
        # Absolute, because a script may change its folder before it trains.
        self.save_path = None if save_path is None else files.anchored(files.expanded(save_path))
        self.save_every = None if save_every is None else whole_number("save_every", save_every, least=1)
        self.keep_last = None if keep_last is None else whole_number("keep_last", keep_last)
        self.keep_best = None if keep_best is None else whole_number("keep_best", keep_best)
        self.resume = resume
        self.save_format = formats.known_format(save_format)
        self.policy_only = policy_only
        for name, needed in NEEDS.items():
            if getattr(self, name) and not getattr(self, needed):
                raise CheckpointError(f"{name} needs {needed}; add it")
        self._taken = False
        self._lease = contextlib.ExitStack()

    def __enter__(self) -> Run:
        if _entered.get() is not None:
            raise CheckpointError("a Run is already open; give the flags of a run, or use Run, but not both")
        # Now, as the script is about to empty its log files, which may be those of a job that still runs.
        if self.save_path and ranks.may_be_root():
            self._lease.enter_context(lease.held(self.save_path))
        self._taken = False
        self._token = _entered.set(self)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        _entered.reset(self._token)
        self._lease.close()
        ended_well = error is None or (isinstance(error, SystemExit) and not error.code)
        if ended_well and self.save_path and not self._taken:
            warn(f"nothing was saved to {self.save_path}, as none of Baselines' learn functions ran inside the Run")


#: Each setting that makes no sense without another.
NEEDS = {"save_every": "save_path", "resume": "save_path", "keep_last": "save_every", "keep_best": "save_every"}


def entered() -> Run | None:
    return _entered.get()


def hand_over(run: Run) -> None:
    """Leave the run to other processes."""
    run._taken = True
    run._lease.close()


def take() -> Run | None:
    """The open Run, for the first ``learn`` that asks. A second would overwrite the saves of the first."""
    run = _entered.get()
    if run is None:
        return None
    if run._taken:
        if run.save_path:
            warn(f"only the first learn of a Run is saved to {run.save_path}; give this one a Run of its own")
        return None
    run._taken = True
    return run
