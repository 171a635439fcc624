"""Fill a module of the stand-in from today's libraries, and explain the names that none of them has."""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any, Callable, Sequence

from .retired import advice


def add_module(path: str, sources: Callable[[], Sequence[object]] = list, **names: object) -> Any:
    """Make `tf.PATH`, with these names and then those of `sources`. Pickles find it by its name, as any module."""
    module = importlib.util.module_from_spec(ModuleSpec(f"{__package__}.{path}", None))
    names["__getattr__"], names["__dir__"] = forward(vars(module), sources)
    vars(module).update(names)
    parent, _, name = module.__name__.rpartition(".")
    sys.modules[module.__name__] = vars(sys.modules[parent])[name] = module
    return module


def forward(
    names: dict[str, Any], sources: Callable[[], Sequence[object]]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for the module with these globals. `sources` is not called until a name is used."""
    old_name = "tf" + names["__name__"][len(__package__) :]

    def public_names() -> list[str]:
        found = set(names)
        for source in sources():
            found.update(dir(source))
        return sorted(name for name in found if not name.startswith("_"))

    def attribute(name: str) -> Any:
        if name == "__all__":
            return public_names()
        if name.startswith("__") and not name.endswith("_version__"):  # tools probe every module for these
            raise AttributeError(name)
        for source in sources():
            if hasattr(source, name):
                names[name] = getattr(source, name)
                return names[name]
        raise AttributeError(advice(f"{old_name}.{name}"))

    return attribute, public_names
