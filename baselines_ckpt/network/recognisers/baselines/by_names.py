"""The network that a save's names and shapes suggest."""

from __future__ import annotations

from ....checkpoint import Checkpoint
from ...description import heads, records
from ...description.schema import Network
from ...errors import SAVE_IT_AGAIN, UnusableNetwork
from ..hints import Hints
from ..results import Recognition
from .models import Guess, likely_algorithm
from .observations import observation


def recognise(weights: Checkpoint, hints: Hints) -> Recognition:
    guess = Guess(weights, hints)
    guess.set_aside_users_variables()
    guess.variables.check_none_left_over()
    if guess.head is None:
        raise guess.variables.refusal("it has no policy")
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
        shared=encoder + guess.shared,
        policy=guess.policy,
        value=guess.value,
        vec_normalize=known.vec_normalize,
        action_bounds=known.action_bounds,
    )
    return Recognition(
        network, guess.variables.arrays, tuple(guess.assumptions), likely_algorithm(weights), guessed=True
    )
