"""deepq's act pickles, which hold the network's code beside its weights, in a process that has other models."""

from __future__ import annotations

import weakref
from types import ModuleType
from typing import Any, Callable

from ...checkpoint import PathLike
from ...live.tensorflow import global_variables, v1
from ...protocols.tensorflow import Session
from .. import graphs, learning
from ..patching import when_imported, wrap

_sessions: weakref.WeakKeyDictionary[object, Session] = weakref.WeakKeyDictionary()


def install() -> None:
    when_imported("deepq", _add_old_name)
    wrap("deepq.deepq:ActWrapper.__init__", _note_session)
    wrap("deepq.deepq:ActWrapper.load_act", _load)
    wrap("deepq.deepq:ActWrapper.save_act", _save)
    wrap("deepq.simple:ActWrapper.__init__", _note_session)
    wrap("deepq.simple:ActWrapper.load", _load)
    wrap("deepq.simple:ActWrapper.save", _save)


def _add_old_name(deepq: ModuleType) -> None:
    if hasattr(deepq, "load_act"):
        vars(deepq).setdefault("load", deepq.load_act)


def _note_session(stock: Callable[..., None], act: object, *args: Any, **kwargs: Any) -> None:
    stock(act, *args, **kwargs)
    session = v1().get_default_session()
    if session is not None:
        _sessions[act] = session


def _load(stock: Callable[..., object], path: PathLike, *args: Any, **kwargs: Any) -> object:
    from . import foreign_act  # It loads the recognisers.

    act = foreign_act.load(path)
    if act is not None:
        return act
    # Stock looks for every variable of the graph in the pickle, so any variable is a collision.
    collides = bool(global_variables(graphs.default_graph()))
    with graphs.room_for_model(collides, lasting=learning.current.get() is None):
        return stock(path, *args, **kwargs)


def _save(stock: Callable[..., object], act: object, *args: Any, **kwargs: Any) -> object:
    """It saves the default graph."""
    session = _sessions.get(act)
    if session is None:
        return stock(act, *args, **kwargs)
    with graphs.as_default(session):
        return stock(act, *args, **kwargs)
