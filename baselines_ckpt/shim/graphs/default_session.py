"""Make a session and its graph TensorFlow's defaults beyond the end of a call.

A script goes on to use the default session after ``learn``, so a model's own session must stay the default. Pushing it
on TensorFlow's stacks would break the ``with`` blocks around the call, which insist on finding their own entry on top.
So the stacks are left as they are, and a replacement answers in place of their top entries, until one of those blocks
ends or the default graph is reset. A block that is entered later has the last word, as usual.
"""

from __future__ import annotations

import functools
import importlib
import threading
from typing import Callable, ContextManager, Generic, Sequence, TypeVar

from typing_extensions import Protocol

from ...protocols.tensorflow import Graph, Session

Entry = TypeVar("Entry")


class _Stack(Protocol[Entry]):
    """TensorFlow's stack of default graphs or sessions. Each thread sees attributes of its own."""

    stack: list[Entry]
    get_default: Callable[[], Entry]
    get_controller: Callable[[Entry], ContextManager[Entry]]
    reset: Callable[[], None]


class _Replacement(Generic[Entry]):
    def __init__(self, stack: _Stack[Entry], entry: Entry) -> None:
        self.entry = entry
        self._stack = stack
        self._below = list(stack.stack)

    def has_ended(self) -> bool:
        return self._stack.stack[: len(self._below)] != self._below

    def is_on_top(self) -> bool:
        return len(self._stack.stack) == len(self._below)


class Replaced:
    """``session`` and its graph are this thread's defaults from now on."""

    def __init__(self, session: Session) -> None:
        graphs, sessions = _thread.stacks()
        _thread.forget_ended()
        self.graph = _Replacement(graphs, session.graph)
        self.session = _Replacement(sessions, session)
        _redirect_new_variables(graphs.stack)
        _thread.replacements.append(self)

    def holds(self) -> bool:
        return self in _thread.replacements

    def undo(self) -> None:
        if self.holds():
            _thread.replacements.remove(self)

    def keep(self) -> None:
        """Let go of the replacements that this one hides for good, so that a sweep does not keep all its sessions."""
        for other in list(_thread.replacements):
            if other is not self and other.graph.is_on_top() and other.session.is_on_top():
                other.undo()


class _Thread(threading.local):
    def __init__(self) -> None:
        self.replacements: list[Replaced] = []
        self._stacks: tuple[_Stack[Graph], _Stack[Session]] | None = None

    def stacks(self) -> tuple[_Stack[Graph], _Stack[Session]]:
        """They are hooked at first use, so a process with one model never is."""
        if self._stacks is None:
            ops = importlib.import_module("tensorflow.python.framework.ops")
            # The stack of sessions has moved to a module of its own in TensorFlow 2.
            home = ops if hasattr(ops, "_default_session_stack") else ops.stack
            graphs, sessions = self._stacks = ops._default_graph_stack, home._default_session_stack
            graphs.get_default = functools.partial(self._default_graph, graphs.get_default)
            graphs.get_controller = functools.partial(self._enter, graphs.get_controller)
            graphs.reset = functools.partial(self._reset, graphs.reset)
            sessions.get_default = functools.partial(self._default_session, sessions.get_default)
            sessions.get_controller = functools.partial(self._enter, sessions.get_controller)
        return self._stacks

    def forget_ended(self) -> None:
        for replaced in list(self.replacements):
            if replaced.graph.has_ended() or replaced.session.has_ended():
                replaced.undo()

    def replacing_graph(self) -> Graph | None:
        self.forget_ended()
        return self.replacements[-1].graph.entry if self.replacements else None

    def _default_graph(self, stock: Callable[[], Graph]) -> Graph:
        graph = self.replacing_graph()
        return graph if graph is not None and self.replacements[-1].graph.is_on_top() else stock()

    def _default_session(self, stock: Callable[[], Session | None]) -> Session | None:
        self.forget_ended()
        if not self.replacements or not self.replacements[-1].session.is_on_top():
            return stock()
        session = self.replacements[-1].session.entry
        return None if getattr(session, "_closed", False) else session  # so that Baselines makes a new one

    def _enter(self, stock: Callable[[Entry], ContextManager[Entry]], entry: Entry) -> ContextManager[Entry]:
        self.forget_ended()  # or entering a block again would bring back what ended with it
        return stock(entry)

    def _reset(self, stock: Callable[[], None]) -> None:
        self.replacements.clear()
        stock()


_thread = _Thread()


def _redirect_new_variables(entered: Sequence[Graph]) -> None:
    """TensorFlow makes a variable in the graph of the innermost ``with`` block, which it looks up in a third stack."""
    switches = importlib.import_module("tensorflow.python.eager.context").context().context_switches.stack
    if entered and switches and switches[-1].enter_context_fn == entered[-1].as_default:
        switches[-1] = switches[-1]._replace(enter_context_fn=functools.partial(_enter_graph, entered[-1]))


def _enter_graph(replaced: Graph) -> ContextManager[Graph]:
    return (_thread.replacing_graph() or replaced).as_default()
