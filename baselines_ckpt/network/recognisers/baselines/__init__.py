"""Saves of stock Baselines. They hold only names and shapes, so its defaults fill the gaps.

unnamed                           names for a plain list of arrays
models, networks, observations    what the names and shapes suggest
ddpg_scopes                       where ddpg's networks are, if they were renamed
by_names, by_graph                that guess by itself, or settled by the graph in a ``.meta``
"""

from __future__ import annotations

from ....checkpoint import Checkpoint
from ..hints import Hints
from ..results import Recognition, Summary
from . import by_names, unnamed
from .models import Guess, likely_algorithm

_LISTED = "the arrays are in the order of the one stock policy that their shapes fit"


def recognise(weights: Checkpoint, hints: Hints) -> Recognition | None:
    if weights.named:
        from . import by_graph  # with the tracer, which a summary has no use for

        return by_graph.recognise(weights, hints)
    named = unnamed.with_names(weights)
    return None if named is None else by_names.recognise(named, hints).also_assuming(_LISTED)


def summarise(weights: Checkpoint) -> Summary:
    if not weights.named:
        return Summary()
    guess = Guess(weights, Hints())
    return Summary(likely_algorithm(weights), None if guess.variables.left_over else guess.layers.name)
