"""Save, load, convert and export OpenAI Baselines policies."""

import importlib
from typing import Any

from ._version import __version__  # noqa: F401

_HOMES = {
    "Checkpoint": "checkpoint",
    "CheckpointError": "errors",
    "CheckpointWarning": "errors",
    "configure": "formats",
    "read": "formats",
    "write": "formats",
    "save": "transfer",
    "load": "transfer",
    "capture": "transfer",
    "convert": "conversion",
    "Snapshots": "snapshots",
    "export": "exporters",
    "to_torch": "exporters",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("." + _HOMES[name], __name__), name)
