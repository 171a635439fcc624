"""Let a ``learn`` build its model without harm to the models that the process already has."""

from __future__ import annotations

import contextlib
import sys
from typing import Iterator

import numpy as np

from ...checkpoint import plain_name
from ...live import normalisation
from ...live.baselines import variables_of_learners
from ...live.tensorflow import Variables, v1
from .. import graphs
from ..algorithms import Algorithm
from ..graphs import vec_normalize


class OtherModels:
    """The weights of the other models in the default session.

    Most algorithms initialise every variable of the graph, and not only their own.
    """

    def __init__(self, env: object) -> None:
        self._weights: dict[str, np.ndarray] = {}
        session = v1().get_default_session()
        if session is None or graphs.is_sharing_asked_for():
            return
        of_env = normalisation.variable_names(normalisation.find(env), session)
        theirs = [each for each in variables_of_learners(session) if plain_name(each.name) not in of_env]
        if theirs:
            self._variables = Variables(session, theirs)
            self._weights = self._variables.get(list(self._variables.slots))

    def restore(self) -> None:
        """Only the first call does anything."""
        if self._weights:
            self._variables.set(self._weights)
            self._weights = {}


@contextlib.contextmanager
def spared(algorithm: Algorithm, is_nested: bool) -> Iterator[OtherModels]:
    """A block around ``learn``. One that is nested in another must leave the outer one its default session."""
    collides = algorithm.collides() or vec_normalize.collide(algorithm.env)
    if collides and not graphs.is_sharing_asked_for():
        algorithm.before_own_graph()
    with graphs.room_for_model(collides, lasting=not is_nested) as new_session:
        if new_session is not None:
            vec_normalize.move(algorithm.arguments.get("eval_env"), new_session)
            vec_normalize.move(algorithm.env, new_session)
        vec_normalize.claim(algorithm.env)
        _forget_placeholders()
        others = OtherModels(algorithm.env)
        try:
            yield others
        finally:
            others.restore()


def _forget_placeholders() -> None:
    """ppo1's and gail's policies get their inputs by name, and would be given those of an earlier model."""
    cache = getattr(sys.modules.get("baselines.common.tf_util"), "_PLACEHOLDER_CACHE", {})
    session = v1().get_default_session()
    has_model = session is not None and bool(variables_of_learners(session))
    for name, (placeholder, *_) in list(cache.items()):
        if has_model or placeholder.graph is not graphs.default_graph():
            del cache[name]
