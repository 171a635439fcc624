"""The description of a policy, and the ways to arrive at one.

layers, heads, schema             the description: a Network, which names its variables and holds no weights
records                           a description to and from the JSON in a save
tracing, patterns                 a description from a TensorFlow graph
recognition, recognisers, hints   a description from a save, and from what its owner knows
assembly, operations              a description joined to its weights: the Policy that back ends translate
comparison                        how two descriptions differ
roles                             what a variable is for, by its name
"""

import importlib
from typing import TYPE_CHECKING

# Each is loaded when it is first used, as much of the package needs only ``roles``.
_MODULES = {"Hints": "hints", "difference": "comparison", "recognise": "recognition", "summarise": "recognisers"}
__all__ = ["Hints", "difference", "recognise", "summarise"]

if TYPE_CHECKING:
    from .comparison import difference
    from .hints import Hints
    from .recognisers import summarise
    from .recognition import recognise
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
