"""The description of a policy, and the ways to arrive at one.

layers, heads, schema    the description: a Network, which names its variables and holds no weights
records                  a description to and from the JSON in a save
tracing, patterns        a description from a TensorFlow graph
recognisers, hints       a description from a save, and from what its owner knows
assembly, operations     a description joined to its weights: the Policy that back ends translate
comparison               how two descriptions differ
roles                    what a variable is for, by its name
"""

from .comparison import difference
from .hints import Hints
from .recognisers import recognise, summarise

__all__ = ["Hints", "difference", "recognise", "summarise"]
