"""The last whole update, kept in memory.

A signal or an exception can come in the middle of an update, when the model's own variables are not fit to be saved.
A copy at every pause would slow down an algorithm whose updates are short, so copies get a share of the time. Those
that were passed over are made up for when it matters: the weights stand still while the program is in its env.
"""

from __future__ import annotations

import contextlib
import time
from types import TracebackType
from typing import Callable, Mapping

import numpy as np

from ..checkpoint import Checkpoint
from ..live import Adapter
from ..live.matching import Slot
from . import logs

_SHARE_OF_TIME = 0.01
_FREE_SECONDS = 0.1  # so that the first updates, in which most programs fail, are all copied
_MOST_CHARGED = 0.3  # so that a large model is still copied every 30 seconds


class Copy(Adapter):
    """All that a save of one step holds. It can be written later, and from any thread."""

    def __init__(
        self, model: Adapter, step: int, weights: Checkpoint, graph: bytes | None, log_mark: logs.Mark | None
    ) -> None:
        self._model, self._graph = model, graph
        self.default_format = model.default_format
        self.step, self.weights, self.log_mark = step, weights, log_mark

    def get(self, policy_only: bool) -> Checkpoint:
        return self.weights.replace(self.weights)

    def meta_graph(self, policy_only: bool) -> bytes | None:
        return self._graph

    def slots(self) -> Mapping[str, Slot]:
        return self._model.slots()

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        self._model.set(values)


class Keeper:
    """Holds the newest copy. As a context manager, it marks a time in which the weights stand still."""

    def __init__(self) -> None:
        self._copy: Copy | None = None
        self._take: Callable[[], Copy] | None = None
        self._began = self._spent = 0.0
        #: Another object for each such time, and None between them.
        self._rest: object | None = None

    def pause(self, take: Callable[[], Copy]) -> None:
        """An update is whole, and ``take`` copies it."""
        self._take = take
        now = time.monotonic()
        if self._copy is None:  # the first copy also traces and exports the graph, which the others reuse
            self.keep(take())
            self._began = time.monotonic()
        elif self._spent < _FREE_SECONDS + _SHARE_OF_TIME * (now - self._began):
            self.keep(take())
            self._spent += min(time.monotonic() - now, _MOST_CHARGED)

    def keep(self, copy: Copy) -> None:
        self._copy, self._take = copy, None

    def newest(self) -> Copy | None:
        """From any thread."""
        rest, take = self._rest, self._take
        if rest is not None and take is not None:
            # If the program moves on meanwhile, anything may go wrong, and the result is not used.
            with contextlib.suppress(Exception):
                copy = take()
                if self._rest is rest:
                    return copy
        return self._copy

    def __enter__(self) -> None:
        self._rest = object()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is not None:
            self._copy = self.newest()
        self._rest = None
