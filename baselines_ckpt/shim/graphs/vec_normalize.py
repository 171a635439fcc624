"""Keep the statistics of one ``VecNormalize(use_tf=True)`` apart from those of an earlier model.

All of them name their variables alike and share them, so making a second one resets the first. That is harmless for an
env that evaluates or plays the same model, and ``load`` reaches it that way. So they part only when the second env is
trained on. Each keeps the true values in NumPy copies, from which its variables can be set again.
"""

from __future__ import annotations

import inspect
import weakref
from typing import Any, Callable

import numpy as np
from typing_extensions import Protocol

from ...checkpoint import plain_name
from ...live import normalisation
from ...live.tensorflow import Variables, global_variables
from ...protocols.tensorflow import Session
from .. import graphs


class _Statistics(normalisation.TfRunningMeanStd, Protocol):
    mean: np.ndarray
    var: np.ndarray
    count: float


_trained_on: weakref.WeakSet[_Statistics] = weakref.WeakSet()


def build(stock: Callable[..., None], statistics: _Statistics, *args: Any, **kwargs: Any) -> None:
    """``TfRunningMeanStd.__init__``. Where stock's would fail, the statistics wait in a graph of their own."""
    call = inspect.signature(stock).bind(statistics, *args, **kwargs)
    call.apply_defaults()
    if _fits_default_graph(call.arguments["scope"], call.arguments["shape"]):
        stock(statistics, *args, **kwargs)
    else:
        with graphs.as_default(graphs.new_session()):
            stock(statistics, *args, **kwargs)
    normalisation.watch(statistics)
    for earlier in _earlier_owners(statistics):
        _set_variables(earlier)


def _fits_default_graph(scope: str, shape: tuple[int, ...]) -> bool:
    graph = graphs.default_graph()
    if graph.finalized or graphs.is_session_stale():
        return False
    taken = graphs.variables_in([scope])
    for variable in global_variables(graph):
        name = plain_name(variable.name)
        if name in taken and name.endswith(f"{scope}/mean"):
            return variable.shape.as_list() == list(shape)
    return True


def collide(env: object) -> bool:
    """Whether a model cannot have this env's statistics to itself in the default graph."""
    graph = graphs.default_graph()
    names = {variable.name for variable in global_variables(graph)}
    for statistics in _of(env):
        if statistics in _trained_on:  # one env for two models, as the script wants
            continue
        is_elsewhere = statistics.sess.graph is not graph
        if _earlier_owners(statistics) or (is_elsewhere and statistics._mean.name in names):
            return True
    return False


def move(env: object, session: Session) -> None:
    """Build the env's statistics again in ``session``, the default one, unless they are an earlier model's."""
    for statistics in _of(env):
        if statistics in _trained_on or statistics.sess is session:
            continue
        for earlier in _earlier_owners(statistics):
            _set_variables(earlier)
        values = statistics.mean, statistics.var, statistics.count
        scope = statistics._mean.name.split("/")[-2]
        build_again: Callable[..., None] = type(statistics).__init__
        build_again(statistics, shape=np.shape(statistics.mean), scope=scope)
        statistics.mean, statistics.var, statistics.count = values
        _set_variables(statistics)


def claim(env: object) -> None:
    """A model is about to train on this env."""
    _trained_on.update(_of(env))


def _of(env: object) -> list[_Statistics]:
    normaliser = normalisation.find(env)
    both: list[Any] = [getattr(normaliser, scope, None) for scope in ("ob_rms", "ret_rms")]
    return [statistics for statistics in both if hasattr(statistics, "sess")]


def _earlier_owners(statistics: _Statistics) -> list[_Statistics]:
    return [other for other in _trained_on if other is not statistics and other._mean is statistics._mean]


def _set_variables(statistics: _Statistics) -> None:
    if getattr(statistics.sess, "_closed", False):
        return
    variables = statistics._mean, statistics._var, statistics._count
    copies = statistics.mean, statistics.var, statistics.count
    values = {plain_name(variable.name): np.asarray(copy) for variable, copy in zip(variables, copies)}
    Variables(statistics.sess, variables).set(values)
