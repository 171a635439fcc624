"""Run unmodified Baselines on TensorFlow 2, NumPy 2 and Gymnasium.

`tf` and `gym` are the two libraries as Baselines sees them, on either stack, for code that Baselines calls:

    from baselines_ckpt.compat import gym, tf
"""

from __future__ import annotations

import contextlib
import importlib
import sys
from typing import Any, ContextManager

# TensorFlow 1 runs on no later Python, and this tells the stacks apart without importing either.
_LEGACY = sys.version_info < (3, 9)


def install() -> None:
    """Adapt Baselines' modules, both those already imported and those to come. Does nothing on TensorFlow 1."""
    if not _LEGACY:
        from . import hooks

        hooks.install()


def v1_mode() -> ContextManager[None]:
    """A block in which this thread's TensorFlow acts as 1.15 does, for graph code that Baselines does not call."""
    if _LEGACY:
        return contextlib.nullcontext()
    from . import modes

    return modes.v1()


def __getattr__(name: str) -> Any:
    library = {"tf": "tensorflow", "gym": "gym"}.get(name)
    if library is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _LEGACY:
        return importlib.import_module(library)
    from . import imports

    return imports.stand_in(library)
