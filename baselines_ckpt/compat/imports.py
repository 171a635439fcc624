"""Answer Baselines' `import tensorflow` and `import gym` with stand-ins, and everyone else's as usual.

This wraps `__import__` because it alone knows who is asking. It also reaches imports inside functions of modules
that were loaded before us, and modules that pytest or runpy load in their own way.
"""

from __future__ import annotations

import builtins
import functools
import importlib
from typing import Any, Mapping, Sequence

# For each library, the top-level packages that get its stand-in.
_CLIENTS = {"tensorflow": {"baselines"}, "gym": {"baselines"}}

# Still where TensorFlow 1 had them.
_UNMOVED = ("tensorflow.core", "tensorflow.python.")


@functools.lru_cache(maxsize=None)
def has_old_gym() -> bool:
    """Whether a gym from before 0.26, which changed `step` and `reset`, is installed."""
    from importlib import metadata

    try:
        return int(metadata.version("gym").split(".")[1]) < 26
    except metadata.PackageNotFoundError:
        return False


def stand_in(library: str) -> Any:
    if library == "gym" and has_old_gym():
        return importlib.import_module("gym")
    return importlib.import_module(".old_" + library, __package__)


def admit_env_module(env_id: str) -> str:
    """Let the package that `module:Id` names `import gym`, as it may be as old as Baselines. Returns the id."""
    if ":" in env_id:
        _CLIENTS["gym"].add(env_id.partition(":")[0].partition(".")[0])
    return env_id


def redirect() -> None:
    stock_import = builtins.__import__

    def import_for_caller(
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> Any:
        if level or not globals or not _is_redirected(name, globals):
            return stock_import(name, globals, locals, fromlist, level)
        library, *path = name.split(".")
        top = stand_in(library)
        try:
            last = functools.reduce(getattr, path, top)
        except AttributeError:
            raise ModuleNotFoundError(f"baselines_ckpt has no stand-in for {name!r}", name=name) from None
        return last if fromlist else top

    builtins.__import__ = import_for_caller


def _is_redirected(name: str, importer: Mapping[str, Any]) -> bool:
    library = name.partition(".")[0]
    if library not in _CLIENTS:
        return False
    package = (importer.get("__package__") or importer.get("__name__") or "").partition(".")[0]
    if package not in _CLIENTS[library]:
        return False
    return not (has_old_gym() if library == "gym" else name.startswith(_UNMOVED))
