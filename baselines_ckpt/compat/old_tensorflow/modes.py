"""Switch one thread between TensorFlow 1's behaviour and the user's own.

TensorFlow's public switches (`disable_v2_behavior` and its parts) hold for the whole process, and would break the
user's eager code and Keras. So the flags behind them are replaced with ones that ask the current thread.
"""

from __future__ import annotations

import contextlib
import threading
from typing import Callable, Iterator, TypeVar

import tensorflow as tf

from .. import private_names

context = private_names.module("eager.context")
ops = private_names.module("framework.ops")
tensor_shape = private_names.module("framework.tensor_shape")
control_flow_util = private_names.module("ops.control_flow_util")
# The second is for TensorFlow 2.13, the last for Python 3.8.
resource_variables = private_names.module("ops.resource_variables_toggle") or private_names.module("ops.variable_scope")

Result = TypeVar("Result")


class _Thread(threading.local):
    in_v1 = False
    user_is_eager = False


thread = _Thread()


def check_private_names() -> None:
    """Graph mode has no public substitute, and a flag that TensorFlow no longer reads could be set in silence."""
    missing = private_names.missing
    lacking = missing(context, "context", "eager_mode", "graph_mode")
    if not lacking:
        lacking += missing(context.context(), "context_switches.push", "context_switches.pop")
        lacking += missing(context.context(), "_thread_local_data.is_eager")
    lacking += missing(ops, "_default_graph_stack.stack")
    lacking += missing(tf.Graph(), "_device_function_stack")
    lacking += missing(tensor_shape, "_TENSORSHAPE_V2_OVERRIDE")
    lacking += missing(control_flow_util, "ENABLE_CONTROL_FLOW_V2")
    lacking += missing(resource_variables, "_DEFAULT_USE_RESOURCE")
    exit_session, close_session = tf.compat.v1.Session.__exit__, tf.compat.v1.InteractiveSession.close
    lacking += private_names.unread(exit_session, "_default_graph_context_manager", "_default_session_context_manager")
    lacking += private_names.unread(close_session, "_explicit_graph", "_default_graph")
    private_names.require("TensorFlow 1's graph mode", lacking)


class _OffInV1:
    def __init__(self, otherwise: bool) -> None:
        self._otherwise = bool(otherwise)

    def __bool__(self) -> bool:
        return self._otherwise and not thread.in_v1


check_private_names()
tensor_shape._TENSORSHAPE_V2_OVERRIDE = _OffInV1(isinstance(tf.TensorShape([1])[0], int))
control_flow_util.ENABLE_CONTROL_FLOW_V2 = _OffInV1(control_flow_util.ENABLE_CONTROL_FLOW_V2)
resource_variables._DEFAULT_USE_RESOURCE = _OffInV1(tf.compat.v1.resource_variables_enabled())


def v1_throughout() -> None:
    """Put every thread in TensorFlow 1's behaviour, for good."""
    logger = tf.get_logger()
    was_disabled, logger.disabled = logger.disabled, True  # It would call this deprecated.
    try:
        tf.compat.v1.disable_v2_behavior()
    finally:
        logger.disabled = was_disabled


@contextlib.contextmanager
def v1() -> Iterator[None]:
    """Build into the default graph, with `Dimension`s, reference variables and the old control flow."""
    before = thread.in_v1, thread.user_is_eager
    if not thread.in_v1:
        thread.in_v1 = True
        thread.user_is_eager = tf.executing_eagerly()
    # This is `graph.as_default()` without the entry in the graph stack, which would forbid `reset_default_graph`.
    graph = tf.compat.v1.get_default_graph()
    switches = context.context().context_switches
    switches.push(graph.building_function, graph.as_default, graph._device_function_stack)
    try:
        with context.graph_mode():
            yield
    finally:
        switches.pop()
        thread.in_v1, thread.user_is_eager = before


def call_as_user(function: Callable[..., Result], args: tuple[object, ...], kwargs: dict[str, object]) -> Result:
    """Call a function in the behaviour that the thread had when it called Baselines."""
    if not thread.in_v1:
        return function(*args, **kwargs)
    # This is `context.eager_mode()` written out. Its layers of generators cost as much as a step of a small env.
    state = context.context()._thread_local_data
    switches = context.context().context_switches
    was_eager, back_to_eager = state.is_eager, thread.user_is_eager
    thread.in_v1 = False
    if back_to_eager:
        state.is_eager = True
        switches.push(False, context.eager_mode, None)
    try:
        return function(*args, **kwargs)
    finally:
        if back_to_eager:
            switches.pop()
            state.is_eager = was_eager
        thread.in_v1 = True
