"""What old code gets for `import mujoco_py` where that is not installed: its simulation, on today's `mujoco`.

Most code wants only the exception, so `mujoco` is not imported until it is needed.
"""

from __future__ import annotations

import importlib
import sys
from typing import Any

from ...errors import CheckpointError, require
from .failures import MujocoException, ignore_mujoco_warnings

_HOMES = {
    "MjSim": ".simulation",
    "MjSimState": ".simulation",
    "load_model_from_path": ".models",
    "load_model_from_xml": ".models",
    "const": ".models",
}
_NO_VIEWERS = "mujoco-py's viewers are not available on today's MuJoCo; use env.render() or mujoco.viewer"

__all__ = ["MjRenderContextOffscreen", "MjViewer", "MujocoException", "ignore_mujoco_warnings"]
__all__ += _HOMES

# `from mujoco_py.builder import MujocoException` and its like.
builder = generated = mjviewer = sys.modules[__name__]


class MjViewer:
    """Scripts import it at the top, and make one only to show a policy."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise CheckpointError(_NO_VIEWERS)


MjRenderContextOffscreen = MjViewer


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"mujoco_py.{name} is not available on today's MuJoCo; install mujoco-py to have it")
    require("mujoco", extra="mujoco", purpose=f"mujoco_py.{name}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
