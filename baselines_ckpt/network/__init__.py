"""The description of a policy, and the ways to arrive at one.

description/       a Network, which names its variables and holds no weights, and its record in a save
policy/            a description joined to its weights: the Policy that back ends translate
tracing/           a description from a TensorFlow graph
recognisers/       a description from a save, and from what its owner knows
graphs/            a policy that none of them describes, as the TensorFlow graph that it is
torch_state_dict   the way back from the weights of an exported torch module
roles              what a variable is for, by its name
"""

import importlib
from typing import TYPE_CHECKING

# Each is loaded when it is first used, as much of the package needs only ``roles``.
_MODULES = {
    "Hints": "recognisers.hints",
    "difference": "description.comparison",
    "recognise": "recognisers.recognition",
    "summarise": "recognisers",
}
__all__ = ["Hints", "difference", "recognise", "summarise"]

if TYPE_CHECKING:
    from .description.comparison import difference
    from .recognisers import summarise
    from .recognisers.hints import Hints
    from .recognisers.recognition import recognise
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
