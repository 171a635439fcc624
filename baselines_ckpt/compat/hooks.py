"""Adapt each module of Baselines, and of an adopted package, as soon as it has run."""

from __future__ import annotations

import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Sequence, cast

import wrapt
import wrapt.importer

from ..errors import warn
from . import adoption, graph_functions, imports, repairs


def install() -> None:
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    imports.redirect()
    # Behind wrapt's finder, which delegates to ours, so that post-import hooks always see adapted modules.
    position = 0
    for index, finder in enumerate(sys.meta_path):
        if isinstance(finder, wrapt.importer.ImportHookFinder):
            position = index + 1
    sys.meta_path.insert(position, _Finder())
    _catch_up([module for name, module in list(sys.modules.items()) if name.startswith("baselines.") and module])


def adopt(packages: Sequence[str]) -> None:
    for package in packages:
        if package != "__main__" and package in sys.modules and not adoption.is_named(package):
            warn(f"{package} keeps the libraries that it has imported already; call adopt before you import it")
        adoption.adopted.packages.add(package)
    if "__main__" in packages:  # It is running, so there is no call of it to put in graph mode.
        _graph_mode_throughout()


def adopt_whole_program() -> None:
    adoption.adopted.whole_program = True
    _graph_mode_throughout()


def _graph_mode_throughout() -> None:
    """Leave eager mode for good, once old code imports TensorFlow. An env's worker process may never need it."""
    wrapt.register_post_import_hook(lambda modes: modes.v1_throughout(), graph_functions.MODES)


def _needs_adapting(name: str) -> bool:
    if name.startswith("baselines."):
        return True
    return adoption.is_named(name) and not adoption.adopted.whole_program


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not _needs_adapting(name):
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target)
            if spec is None:
                continue
            if spec.loader is not None:
                spec.loader = cast(Loader, _Loader(spec.loader))
            return spec
        return None


class _Loader(wrapt.ObjectProxy):
    def exec_module(self, module: ModuleType) -> None:
        run = self.__wrapped__.exec_module
        if not adoption.is_baselines(module.__name__) and self._imports_tensorflow(module.__name__):
            run = graph_functions.in_v1_mode(run)  # Unlike Baselines, it may build a graph as it is imported.
        run(module)
        _adapt(module)

    def _imports_tensorflow(self, name: str) -> bool:
        code = self.__wrapped__.get_code(name) if hasattr(self.__wrapped__, "get_code") else None
        return code is not None and graph_functions.mentions_tensorflow(code, {"tf"})


def _adapt(module: ModuleType) -> None:
    graph_functions.adapt(module)
    if adoption.is_baselines(module.__name__):
        repairs.adapt(module)


def _catch_up(modules: list[ModuleType]) -> None:
    """Adapt modules that were imported before us: they hold the real libraries and each other's stock functions."""
    replacements = {}
    for module in modules:
        names = vars(module)
        for alias, library in ("tf", "tensorflow"), ("np", "numpy"):
            if alias in names:
                names[alias] = imports.stand_in(library)
        before = dict(names)
        _adapt(module)
        for name, stock in before.items():
            if callable(stock) and getattr(stock, "__module__", None) == module.__name__:
                replacements[id(stock)] = stock, names[name]  # Holding `stock` keeps its id from being reused.

    for module in modules:
        for name, value in list(vars(module).items()):
            if id(value) in replacements:
                _, adapted = replacements[id(value)]
                setattr(module, name, adapted)
