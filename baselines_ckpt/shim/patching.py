"""Replace a function of Baselines when its module is imported, or at once if it already is."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from types import ModuleType
from typing import Any, Callable

import wrapt

from ..errors import CheckpointError

MASTER, PYPI = "master", "pypi"


def edition(folder: str) -> str:
    """Which Baselines a package folder holds. All of them since 0.1.5 call themselves 0.1.5 or 0.1.6."""
    if not os.path.exists(os.path.join(folder, "run.py")):
        return PYPI
    if not os.path.exists(os.path.join(folder, "common", "input.py")):
        raise CheckpointError(
            f"{folder} is Baselines' tf2 branch, which has no sessions to save; "
            "check out master, which baselines_ckpt runs on TensorFlow 2"
        )
    return MASTER


def when_imported(module: str, hook: Callable[[ModuleType], None], only: str | None = None) -> None:
    def hook_if_this_edition(imported: ModuleType) -> None:
        if edition(next(iter(sys.modules["baselines"].__path__))) == only or only is None:
            hook(imported)

    wrapt.register_post_import_hook(hook_if_this_edition, f"baselines.{module}")


def wrap(target: str, around: Callable[..., Any], only: str | None = None) -> None:
    """Send calls of ``"module:function"`` or ``"module:Class.method"`` to ``around(original, *args, **kwargs)``."""
    module, _, attribute = target.partition(":")
    when_imported(module, lambda imported: wrap_now(imported, attribute, around), only)


def wrap_now(module: ModuleType, attribute: str, around: Callable[..., Any]) -> None:
    class_name, _, name = attribute.rpartition(".")
    owner = getattr(module, class_name, None) if class_name else module
    original = getattr(owner, name, None)
    if owner is None or original is None:  # a release or a fork without it has nothing to hook
        return

    # A plain function, unlike a wrapt proxy, can still be pickled by name.
    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return around(original, *args, **kwargs)

    is_static = isinstance(inspect.getattr_static(owner, name), staticmethod)
    setattr(owner, name, staticmethod(wrapper) if is_static else wrapper)
    if getattr(original, "__module__", None) == module.__name__ and not class_name:
        for other_name, other in list(sys.modules.items()):
            if other_name.startswith("baselines.") and getattr(other, "__dict__", {}).get(name) is original:
                setattr(other, name, wrapper)
