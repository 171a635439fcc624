"""Save the session of a program that trains in a loop of its own, and never calls one of Baselines' ``learn``.

Nothing tells us its steps, so there is one save, when it ends or is stopped. Nothing tells us that it has trained
either, so that save never replaces another.
"""

from __future__ import annotations

import contextlib
import os
import uuid
import weakref
from types import ModuleType
from typing import Callable, Iterator, Mapping

import numpy as np
import wrapt

from .. import formats, live, signals
from ..checkpoint import Checkpoint
from ..divergence import diverged
from ..errors import CheckpointError, abridged, warn
from ..live.matching import Slot
from ..live.tensorflow import global_variables
from ..protocols.tensorflow import Session
from ..storage.rescue import Unsent
from ..training import ranks, run
from ..training.rules import Ending
from ..training.saves import Saves
from .patching import wrap_now


@contextlib.contextmanager
def saving(opened: run.Run) -> Iterator[None]:
    """Open the Run. If no ``learn`` takes it, save the largest session that the block has used."""
    with opened:
        if opened.save_path is None:
            yield
            return
        sessions = _Sessions(opened, opened.save_path)
        wrapt.register_post_import_hook(sessions.watch, "tensorflow.python.client.session")
        signals.before_death(sessions.save)
        try:
            yield
        except BaseException:
            try:
                sessions.save()
            except CheckpointError as error:  # the program's own is the one to end it
                warn(str(error))
            raise
        sessions.save()


class _Sessions:
    def __init__(self, opened: run.Run, save_path: str) -> None:
        self._run = opened
        self._save_path = save_path
        self._process = os.getpid()
        self._open: weakref.WeakKeyDictionary[Session, None] = weakref.WeakKeyDictionary()  # a set that keeps its order
        self._largest: _Kept | None = None
        self._trouble: str | None = None

    def watch(self, module: ModuleType) -> None:
        wrap_now(module, "BaseSession.__init__", self._opening)
        wrap_now(module, "BaseSession.close", self._closing)

    def _opening(self, stock: Callable[..., None], session: Session, *args: object, **kwargs: object) -> None:
        stock(session, *args, **kwargs)
        self._open[session] = None

    def _closing(self, stock: Callable[..., None], session: Session) -> None:
        self._keep_if_largest(session)
        stock(session)

    def _is_needed(self) -> bool:
        return not self._run._taken and os.getpid() == self._process

    def _keep_if_largest(self, session: Session) -> None:
        is_closed = getattr(session, "_closed", True)
        if is_closed or not self._is_needed() or not global_variables(session.graph):
            return
        try:
            kept = _Kept(live.adapt(session), self._run.policy_only)
        except CheckpointError as error:  # such as variables that were never initialised
            self._trouble = str(error)
            return
        if self._largest is None or kept.size >= self._largest.size:
            self._largest = kept

    def save(self) -> None:
        for session in list(self._open):
            self._keep_if_largest(session)
        if not self._is_needed():
            return
        if self._largest is None:
            if self._trouble:
                warn(f"the program's session cannot be saved: {self._trouble}")
            return
        run.take()
        if ranks.is_root():
            with signals.held():
                self._write(self._largest)

    def _write(self, model: _Kept) -> None:
        names = diverged(model.weights)
        if names:
            warn(f"nothing was saved to {self._save_path}, as the program has NaN or Inf in {abridged(names, 2)}")
            return
        if self._run.save_every or self._run.resume:
            warn("--save_every and --resume did nothing, as the program calls none of Baselines' learn functions")
        saves = Saves(self._run, self._save_path, model.default_format)
        target = saves.destination
        graph = model.meta_graph(self._run.policy_only) if target.format == "ckpt" else None

        def store_at(path: str) -> str:
            formats.store(target._replace(path=path), model.weights, graph)
            return path

        with Unsent(target.path).until_written(store_at, 0):
            saves.write_last(model.weights, graph, Ending(uuid.uuid4().hex, 0, advanced=True, complete=False))


class _Kept(live.Adapter):
    """A session's weights, copied while it is still open."""

    def __init__(self, session: live.Adapter, policy_only: bool) -> None:
        self._session = session
        self.default_format = session.default_format
        self.weights = session.get(policy_only)
        self.size = sum(array.size for array in self.weights.values())

    def slots(self) -> Mapping[str, Slot]:
        return self._session.slots()

    def get(self, policy_only: bool) -> Checkpoint:
        return self.weights

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        self._session.set(values)

    def meta_graph(self, policy_only: bool) -> bytes | None:
        return self._session.meta_graph(policy_only)
