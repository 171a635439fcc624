"""Adapt each module of Baselines as soon as it has run."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, cast

import wrapt
import wrapt.importer

from . import graph_functions, imports, repairs


def install() -> None:
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    imports.redirect()
    # Behind wrapt's finder, which delegates to ours, so that post-import hooks always see adapted modules.
    ahead = [i for i, finder in enumerate(sys.meta_path, 1) if isinstance(finder, wrapt.importer.ImportHookFinder)]
    sys.meta_path.insert(max(ahead, default=0), _Finder())
    _adapt_imported([module for name, module in list(sys.modules.items()) if name.startswith("baselines.") and module])


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith("baselines."):
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target)
            if spec is not None:
                spec.loader = cast(Any, spec.loader and _Loader(spec.loader))
                return spec
        return None


class _Loader(wrapt.ObjectProxy):
    def exec_module(self, module: ModuleType) -> None:
        self.__wrapped__.exec_module(module)
        _adapt(module)


def _adapt(module: ModuleType) -> None:
    graph_functions.adapt(module)
    repairs.adapt(module)


def _adapt_imported(modules: list[ModuleType]) -> None:
    """Catch up with modules that hold the real TensorFlow and each other's unadapted functions."""
    replaced = {}
    for module in modules:
        if "tf" in vars(module):
            vars(module)["tf"] = imports.stand_in("tensorflow")
        before = dict(vars(module))
        _adapt(module)
        for name, old in before.items():
            if callable(old) and getattr(old, "__module__", None) == module.__name__:
                replaced[id(old)] = old, vars(module)[name]
    for module in modules:
        vars(module).update({name: replaced[id(old)][1] for name, old in vars(module).items() if id(old) in replaced})
