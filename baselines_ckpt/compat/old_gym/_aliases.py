"""gym had a module for each class. We group the classes, and let one module answer to all those names."""

from __future__ import annotations

import sys


def add_submodules(package: str, *names: str) -> None:
    """Make `from package.name import X` mean `from package import X`."""
    module = sys.modules[package]
    for name in names:
        sys.modules[f"{package}.{name}"] = module
        vars(module).setdefault(name, module)
