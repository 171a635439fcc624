"""Run Baselines, and code of its age, on TensorFlow 2, NumPy 2 and Gymnasium.

Baselines gets the old libraries once both it and `baselines_ckpt` are imported. Your own package can have them too:

    baselines_ckpt.compat.adopt("my_lab")

`tf` and `gym` are the two libraries as Baselines sees them, on either stack:

    from baselines_ckpt.compat import gym, tf
"""

from __future__ import annotations

import contextlib
from typing import Any, ContextManager

from . import loading
from .stack import LEGACY

_LIBRARIES = {"tf": "tensorflow", "gym": "gym"}


def install() -> None:
    """Adapt Baselines' modules, both those already imported and those to come. Does nothing on TensorFlow 1."""
    if not LEGACY:
        from . import hooks

        hooks.install()


def adopt(*packages: str) -> None:
    """Give these packages TensorFlow 1, gym 0.15 and NumPy's old aliases, here and in worker processes.

    Call it before you import them. Their functions run in graph mode, and the rest of the process stays as it is.
    """
    from . import adoption, hooks, workers

    for package in packages:
        adoption.check_name(package)
    if LEGACY:
        return
    hooks.adopt(packages)
    workers.pass_on_adoption()


def v1_mode() -> ContextManager[None]:
    """A block in which this thread's TensorFlow acts as 1.15 does, for graph code that Baselines does not call."""
    if LEGACY:
        return contextlib.nullcontext()
    from .old_tensorflow import modes

    return modes.v1()


def __getattr__(name: str) -> Any:
    if name not in _LIBRARIES:
        return loading.submodule(__name__, name)
    from . import imports

    return imports.stand_in(_LIBRARIES[name])
