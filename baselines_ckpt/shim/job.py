"""A command-line run: checked before it trains, saved as it goes and when it is stopped, and resumed."""

from __future__ import annotations

import argparse
import contextvars
import os
import statistics
import sys
from typing import Any, Callable, Collection

from .. import formats
from ..checkpoint import Checkpoint
from ..errors import CheckpointError, warn
from ..live import transfer
from ..live.baselines import Binding
from ..snapshots import Snapshots
from . import flags, ranks, signals

current_job: contextvars.ContextVar[Job | None] = contextvars.ContextVar("job", default=None)


def train(formats_by_algorithm: dict[str, str], stock: Callable[..., Any], args: Any, extra_args: Any) -> Any:
    """Stands in for ``run.train``. The final save stays with ``run.main``, which calls ``model.save``."""
    if not hasattr(args, "save_format"):  # parsed by the caller's own parser
        return stock(args, extra_args)
    with ranks.failing_together():
        flags.check(args)
        job = Job(args, formats_by_algorithm.get(args.alg, "joblib"))
        if args.load_path is not None:
            extra_args = {**extra_args, "load_path": args.load_path}
        return contextvars.copy_context().run(job.run, lambda: stock(args, extra_args))


class Job:
    def __init__(self, args: argparse.Namespace, stock_format: str) -> None:
        self._args, self._total = args, int(args.num_timesteps)
        self._destination = None
        if args.save_path is not None:
            self._destination = ranks.on_root(lambda: _writable(args.save_path, args.save_format, stock_format))
        self._binding: Binding | None = None
        self._signals: list[int] = []

        # Rank 0 reads for all, so that every rank starts from the same weights, shared disk or not.
        resumed = ranks.on_root(self._save_to_resume)
        self.weights, self.start, self.finished = resumed, 0, False
        self.load_options: dict[str, Any] = {}
        if resumed is not None:
            self.start = resumed.metadata["step"]
            self.finished = self.start >= self._total or resumed.metadata.get("finished_total") == self._total
            self._say(f"Resuming from {resumed.path} at step {self.start} of {self._total}")
        elif args.load_path is not None:
            self.weights = ranks.on_root(lambda: formats.read(args.load_path))
            if args.load_rename or args.load_only:
                self.load_options = {"rename": dict(args.load_rename or ()), "only": args.load_only}
        self._step = self.start

    def _snapshots(self) -> Snapshots:
        assert self._destination is not None
        path, format = self._destination
        folder = (path[: -len(".ckpt")] if path.endswith(".ckpt") else path) + ".snapshots"
        args = self._args
        return Snapshots(folder, args.keep_last, args.keep_best, format=format, policy_only=args.policy_only)

    def _save_to_resume(self) -> Checkpoint | None:
        if self._destination is None or not (self._args.resume or self._args.save_every):
            return None
        snapshots = list(self._snapshots())
        if not self._args.resume:
            if snapshots:
                raise CheckpointError(
                    f"{snapshots[-1].path} is from an earlier run; add --resume, or choose another --save_path"
                )
            return None
        periodic = next(filter(None, (_read_if_whole(snapshot.path) for snapshot in reversed(snapshots))), None)
        final = _read_if_whole(self._destination.file) if os.path.isfile(self._destination.file) else None
        counted = [weights for weights in (final, periodic) if weights and "step" in weights.metadata]
        if final and not counted and self._args.load_path is None:
            raise CheckpointError(f"{final.path} does not record its step; start from it with --load_path")
        return max(counted, key=lambda weights: weights.metadata["step"], default=None)

    def run(self, train: Callable[[], Any]) -> Any:
        current_job.set(self)
        if self._destination is None:
            return train()
        with signals.held() as self._signals:
            result = train()
            if self._binding:
                self._binding.metadata["finished_total"] = self._total
                self._stop_if_signalled()
        return result

    def adopt(self, binding: Binding) -> None:
        """Make the flags this model's defaults, which leaves other models and later runs alone."""
        self._binding = binding
        binding.chosen_format, binding.policy_only = self._args.save_format, self._args.policy_only

    def between_updates(self, step: int, returns: Collection[float]) -> None:
        assert self._binding is not None
        previous, self._step, every = self._step, step, self._args.save_every
        self._binding.metadata["step"] = step
        if every and step // every > previous // every and ranks.is_root():
            try:
                self._snapshots().add(self._binding.adapter(), step, statistics.mean(returns) if returns else None)
            except CheckpointError as error:
                # A disk that is full now may not be later, and stopping would lose the updates for certain.
                warn(f"training goes on without a save at step {step}: {error}")
        if self._destination is not None:
            self._stop_if_signalled()

    def _stop_if_signalled(self) -> None:
        number = ranks.highest(self._signals[0] if self._signals else 0)
        if number:
            # Every rank waits here: mpiexec kills the others as soon as one exits.
            ranks.on_root(self._save_progress)
            sys.exit(128 + number)

    def _save_progress(self) -> None:
        assert self._binding is not None and self._destination is not None
        if self._step > self.start:  # otherwise an untrained model might replace a trained one
            transfer.store(self._binding.adapter(), self._destination, policy_only=self._args.policy_only)
            self._say(f"Stopped at step {self._step}; saved to {self._destination.path}")

    @staticmethod
    def _say(message: str) -> None:
        if ranks.is_root():
            print(message, flush=True)


def _writable(path: str, format: str | None, stock_format: str) -> formats.Destination:
    destination = formats.destination(path, format, stock_format)
    formats.check_writable(destination)
    return destination


def _read_if_whole(path: str) -> Checkpoint | None:
    try:
        return formats.read(path)
    except CheckpointError as error:
        warn(f"cannot resume from this save: {error}")
        return None
