"""gym had a module for each class. We group the classes, and let one module answer to all those names."""

from __future__ import annotations

import sys
from types import ModuleType


def add_submodules(package: str, *names: str) -> None:
    """Make `from package.name import X` mean `from package import X`."""
    module = sys.modules[package]
    for name in names:
        sys.modules[f"{package}.{name}"] = module
        vars(module).setdefault(name, module)


def add_successors(package: str, *successors: ModuleType) -> None:
    """Add a submodule for each of Gymnasium's, with its constants and functions, and the package's own classes."""
    own = vars(sys.modules[package])
    for successor in successors:
        name = successor.__name__.rpartition(".")[2]
        submodule = ModuleType(f"{package}.{name}")
        vars(submodule).update({key: value for key, value in vars(successor).items() if not key.startswith("_")})
        vars(submodule).update({key: value for key, value in own.items() if isinstance(value, type)})
        sys.modules[submodule.__name__] = own[name] = submodule
