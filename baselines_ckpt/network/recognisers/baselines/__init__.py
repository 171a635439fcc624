"""Saves of stock Baselines. They hold only names and shapes, so its defaults fill the gaps."""

from __future__ import annotations

import re

from ....checkpoint import Checkpoint
from ....errors import abridged
from ... import heads, records
from ...errors import SAVE_IT_AGAIN, UnknownNetwork, UnusableNetwork
from ...hints import Hints
from ...schema import Network
from ..results import Recognition, Summary
from .models import MAX_LISTED, Guess
from .observations import observation

# A name that gives each algorithm away. The first that occurs in a save counts.
_ALGORITHMS = [
    (r"(^|/)ppo2_model/", "ppo2"),
    (r"(^|/)a2c_model/", "a2c"),
    (r"(^|/)acer_model/", "acer"),
    (r"(^|/)acktr_model/", "acktr"),
    (r"^pi/mean/w$", "acktr"),
    (r"(^|/)q_func/", "deepq"),
    (r"(^|/)main/pi/", "her"),
    (r"^actor/(dense|mlp_fc0)/", "ddpg"),
    (r"^adversary/", "gail"),
    (r"^pi/pi/", "trpo_mpi"),
    (r"^pi/(pol|logits)", "ppo1"),
]


def recognise(weights: Checkpoint, hints: Hints) -> Recognition:
    guess = Guess(weights, hints)
    guess.set_aside_users_variables()
    left_over = _left_over(guess)
    if left_over or guess.head is None:
        raise UnknownNetwork(f"{_likeness(weights)}: {left_over or 'it has no policy'}")
    if guess.layers.obstacle:
        raise UnusableNetwork(f"{guess.layers.obstacle}; {SAVE_IT_AGAIN}")
    return _recognition(guess, guess.head, weights, hints)


def outline(weights: Checkpoint, hints: Hints) -> Recognition | None:
    """The guess even if variables are left over: enough to find the policy's last layers in a graph."""
    guess = Guess(weights, hints)
    return None if guess.head is None else _recognition(guess, guess.head, weights, hints)


def _recognition(guess: Guess, head: heads.Head, weights: Checkpoint, hints: Hints) -> Recognition:
    # A model that could not be traced has still recorded what its env told.
    known = records.recorded(weights.metadata)
    observed, encoder = observation(guess, hints, known.observation.shape if known.observation else None)
    network = Network(
        observation=known.observation or observed,
        head=head,
        shared=(*encoder, *guess.shared),
        policy=tuple(guess.policy),
        value=None if guess.value is None else tuple(guess.value),
        vec_normalize=known.vec_normalize,
        action_bounds=known.action_bounds,
    )
    variables = guess.variables
    return Recognition(network, variables.arrays, tuple(variables.assumptions), _algorithm(weights), guessed=True)


def _likeness(weights: Checkpoint) -> str:
    algorithm = _algorithm(weights)
    if algorithm is None:
        return "it is not one of Baselines' networks"
    return f"it looks like a save of {algorithm}, but is not one of Baselines' networks"


def summarise(weights: Checkpoint) -> Summary:
    if not weights.named:
        return Summary()
    guess = Guess(weights, Hints())
    return Summary(_algorithm(weights), None if guess.variables.left_over else guess.layers.name)


def describe_left_over(weights: Checkpoint) -> str | None:
    """A clause that lists the variables for which Baselines' networks have no place, if there are any."""
    return _left_over(Guess(weights, Hints()))


def _left_over(guess: Guess) -> str | None:
    names = list(guess.variables.left_over)
    return f"these variables are left over: {abridged(names, MAX_LISTED)}" if names else None


def _algorithm(weights: Checkpoint) -> str | None:
    for pattern, algorithm in _ALGORITHMS:
        if any(re.search(pattern, name) for name in weights):
            return algorithm
    return None
