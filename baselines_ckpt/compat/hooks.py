"""Adapt each module of Baselines, and of an adopted package, as soon as it has run."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import Sequence

import wrapt

from ..errors import warn
from . import adoption, graph_functions, hints, imports, loading, old_arrays, old_python, repairs


@functools.lru_cache(maxsize=None)
def install() -> None:
    imports.redirect()
    loading.around_import(_execute_and_adapt, _needs_adapting)
    _catch_up([module for name, module in list(sys.modules.items()) if name.startswith("baselines.") and module])


def adopt(packages: Sequence[str]) -> None:
    install()
    for package in packages:
        if package != "__main__" and package in sys.modules and not adoption.is_named(package):
            warn(f"{package} keeps the libraries that it has imported already; call adopt before you import it")
        adoption.adopted.packages.add(package)
    if "__main__" in packages:  # It is running, so there is no call of it to put in graph mode.
        _graph_mode_throughout()


def adopt_whole_program() -> None:
    install()
    adoption.adopted.whole_program = True
    old_arrays.restore()
    old_python.restore()
    hints.install()
    _graph_mode_throughout()


def _graph_mode_throughout() -> None:
    """Leave eager mode for good, once old code imports TensorFlow. An env's worker process may never need it."""
    wrapt.register_post_import_hook(lambda modes: modes.v1_throughout(), graph_functions.MODES)


def _needs_adapting(name: str) -> bool:
    if name.startswith("baselines."):
        return True
    return adoption.is_named(name) and not adoption.adopted.whole_program


def _execute_and_adapt(execute: loading.Execute, module: ModuleType) -> None:
    if not adoption.is_baselines(module.__name__) and _imports_tensorflow(module):
        execute = graph_functions.in_v1_mode(execute)  # Unlike Baselines, it may build a graph as it is imported.
    execute(module)
    _adapt(module)


def _imports_tensorflow(module: ModuleType) -> bool:
    get_code = getattr(module.__loader__, "get_code", None)
    code = get_code(module.__name__) if get_code else None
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
