"""`tensorflow.python.keras`, which was `tf.keras` itself. What has that name today is a stale half of Keras."""

from __future__ import annotations

import contextlib
import functools
import importlib
from types import ModuleType
from typing import Any

from . import libraries
from .retired import advice


@functools.lru_cache(maxsize=None)
def module(path: str = "") -> ModuleType:
    """The module at a path such as `.layers.core`."""

    def attribute(name: str) -> Any:
        if name == "__all__":
            return [each for source in _sources(path) for each in dir(source) if not each.startswith("_")]
        if not name.startswith("__"):
            for source in _sources(path):
                if hasattr(source, name) and not isinstance(getattr(source, name), ModuleType):
                    return getattr(source, name)
            if _modules_at(f"{path}.{name}"):
                return module(f"{path}.{name}")
        raise AttributeError(advice(f"tf.python.keras{path}.{name}"))

    found = ModuleType(f"tensorflow.python.keras{path}")
    vars(found)["__getattr__"] = attribute
    return found


def _sources(path: str) -> list[ModuleType]:
    """Best first. A module that tf-keras has split up, as `layers.recurrent`, is served by its package."""
    parent = path.rpartition(".")[0]
    return [*_modules_at(path, stale=False), *_modules_at(parent, stale=False), *_modules_at(path)]


@functools.lru_cache(maxsize=None)
def _modules_at(path: str, stale: bool = True) -> list[ModuleType]:
    public = libraries.keras().__name__
    packages = [public, public.partition(".")[0] + ".src"]
    found = []
    for package in [*packages, "tensorflow.python.keras"] if stale else packages:
        with contextlib.suppress(ImportError):
            found.append(importlib.import_module(package + path))
    return found
