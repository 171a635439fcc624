"""Put a running ``learn`` back where an earlier one stopped.

Baselines keeps its progress in local variables: the loop's counter drives the schedules, the logs and the numbering of
``save_interval``. Shortening the run and correcting each of those would leave each slightly off. So a resumed loop
skips the passes that are done, and its other locals are set as a debugger sets them.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from types import FrameType, ModuleType
from typing import Any, Callable, Iterator, Mapping, NamedTuple


class Loop:
    """The local variables of the function that trains. ``"agent.memory"`` is an attribute of the variable ``agent``."""

    def __init__(self, frame: FrameType) -> None:
        self._frame = frame

    @classmethod
    def among_callers(cls, module: ModuleType, function: str) -> Loop | None:
        frame: FrameType | None = sys._getframe()
        while frame is not None and not _runs(frame, module, function):
            frame = frame.f_back
        return None if frame is None else cls(frame)

    def variables(self) -> Mapping[str, object]:
        return self._frame.f_locals

    def __contains__(self, path: str) -> bool:
        try:
            self[path]
        except (KeyError, AttributeError):
            return False
        return True

    def __getitem__(self, path: str) -> Any:
        name, *attributes = path.split(".")
        return functools.reduce(getattr, attributes, self._frame.f_locals[name])

    def __setitem__(self, path: str, value: object) -> None:
        owner, _, name = path.rpartition(".")
        if owner:
            setattr(self[owner], name, value)
            return
        self._frame.f_locals[name] = value
        if sys.version_info < (3, 13):  # until PEP 667, f_locals was a copy
            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(self._frame), ctypes.c_int(0))


class Skip(NamedTuple):
    """The next ``range`` that equals ``whole`` is to start after ``done`` passes."""

    whole: range
    done: int


class Skipping:
    """Takes the place of ``range`` in an algorithm's module until its loops have begun."""

    def __init__(self, module: ModuleType, function: str, skips: Callable[[Loop], list[Skip]]) -> None:
        self._module, self._function, self._skips = module, function, skips
        self._pending: list[Skip] | None = None
        #: False if a loop has not been found, as in a fork that has rewritten it.
        self.done = False

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        vars(self._module)["range"] = self._range
        try:
            yield
        finally:
            vars(self._module).pop("range", None)

    def _range(self, *bounds: int) -> range:
        whole, caller = range(*bounds), sys._getframe(1)
        if not _runs(caller, self._module, self._function):
            return whole
        if self._pending is None:
            self._pending = self._skips(Loop(caller))
        if not self._pending or whole != self._pending[0].whole:
            return whole
        skip = self._pending.pop(0)
        if not self._pending:
            self.done = True
            del vars(self._module)["range"]
        return whole[skip.done :]


def _runs(frame: FrameType, module: ModuleType, function: str) -> bool:
    return frame.f_code.co_name == function and frame.f_globals is vars(module)
