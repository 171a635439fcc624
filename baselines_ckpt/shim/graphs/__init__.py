"""Give a model a graph of its own if it would collide with what the default graph holds."""

from __future__ import annotations

import contextlib
import functools
import weakref
from typing import Any, Callable, Iterator, Sequence, cast

from typing_extensions import Protocol

from ... import compat
from ...checkpoint import plain_name
from ...compat.stack import LEGACY
from ...live.tensorflow import global_variables
from ...protocols.tensorflow import Graph, Session
from . import default_session

# Attributes of a graph: a weak reference to the session that has its model's weights, and that session if we made it.
_HOME, _OWNED = "_baselines_ckpt_home", "_baselines_ckpt_session"


class _Operation(Protocol):
    graph: Graph


class _Function(Protocol):
    """What ``tf_util.function`` makes."""

    update_group: _Operation


class _VariableScope(Protocol):
    name: str
    reuse: object


@functools.lru_cache(maxsize=None)
def _tf() -> Any:
    """TensorFlow as Baselines sees it, under the names that 1.15 does not call deprecated."""
    return compat.tf.compat.v1 if LEGACY else compat.tf


def _variable_scope() -> _VariableScope:
    """The first call makes the graph's root scope. In eager mode, that would be one which shares every variable."""
    with compat.v1_mode():
        scope: _VariableScope = _tf().get_variable_scope()
    return scope


def default_graph() -> Graph:
    graph: Graph = _tf().get_default_graph()
    return graph


def variables_in(scopes: Sequence[str]) -> list[str]:
    """The default graph's variables in these scopes, which are relative to the caller's ``variable_scope``."""
    outer = _variable_scope().name
    prefixes = tuple(f"{outer}/{scope}/" if outer else f"{scope}/" for scope in scopes)
    names = [plain_name(variable.name) for variable in global_variables(default_graph())]
    return [name for name in names if name.startswith(prefixes)]


def is_sharing_asked_for() -> bool:
    """Whether the caller has opened a ``variable_scope`` with ``reuse``."""
    return bool(_variable_scope().reuse)


def is_session_stale() -> bool:
    """Baselines never leaves its first session, so that is still the default after ``reset_default_graph``."""
    session = _tf().get_default_session()
    return session is not None and (session.graph is not default_graph() or session._closed)


def new_session(graph: Graph | None = None) -> Session:
    """With the default session's settings. With no graph it gets a new one, which has the default graph's seed."""
    tf = _tf()
    config = getattr(tf.get_default_session(), "_config", None)
    if config is None:
        config = tf.ConfigProto(allow_soft_placement=True)
        config.gpu_options.allow_growth = True
    session = tf.Session(graph=graph or tf.Graph(), config=config)
    session.graph.seed = tf.get_default_graph().seed
    return cast(Session, session)


@contextlib.contextmanager
def room_for_model(collides: bool, lasting: bool) -> Iterator[Session | None]:
    """A block in which a model can be built. It gives the new default session, or None if the old one will do.

    With ``lasting``, the new session stays the default after the block, as the first one does in stock Baselines.
    """
    needs_graph = default_graph().finalized or (collides and not is_sharing_asked_for())
    if not needs_graph and not is_session_stale():
        try:
            yield None
        finally:
            _note_home(_tf().get_default_session())
        return

    displaced = _tf().get_default_session()
    if displaced is not None and not hasattr(displaced.graph, _HOME):  # as that of a script's own loop
        _note_home(displaced)
    scope = _variable_scope().name
    session = new_session(None if needs_graph else default_graph())
    replaced = default_session.Replaced(session)
    try:
        with contextlib.ExitStack() as stack:
            if needs_graph and scope:  # for the same names as in the old graph
                stack.enter_context(session.graph.as_default())
                stack.enter_context(_tf().variable_scope(scope))
            try:
                yield session
            finally:
                session = _leave_entered_session(session)
    finally:
        lasting = lasting and replaced.holds()  # 0.1.5's a2c resets the default graph
        replaced.undo()
        _note_home(session)
        setattr(session.graph, _OWNED, session)  # nobody else need hold it, and its policy may be in use
        if lasting and global_variables(session.graph):
            default_session.Replaced(session).keep()


def _leave_entered_session(ours: Session) -> Session:
    """``load_act`` enters a session of its own and never leaves it. Return the one that has the weights."""
    entered = _tf().get_default_session()
    if entered is ours or getattr(entered, "graph", None) is not ours.graph:
        return ours
    for name in ("_default_session_context_manager", "_default_graph_context_manager"):
        block = getattr(entered, name, None)
        if block is not None:
            block.__exit__(None, None, None)
    session: Session = entered
    return session


def _note_home(session: Session | None) -> None:
    if session is not None:
        setattr(session.graph, _HOME, weakref.ref(session))


@contextlib.contextmanager
def as_default(session: Session) -> Iterator[None]:
    with session.graph.as_default(), session.as_default():
        yield


def call_in_own_session(stock: Callable[..., object], function: _Function, *args: Any, **kwargs: Any) -> object:
    """deepq, ppo1 and gail act through ``tf_util.function``, which runs in whichever session is the default."""
    graph = function.update_group.graph
    home = getattr(graph, _HOME, None)
    session = home and home()
    if session is None or getattr(_tf().get_default_session(), "graph", None) is graph:
        return stock(function, *args, **kwargs)
    with session.as_default():
        return stock(function, *args, **kwargs)
