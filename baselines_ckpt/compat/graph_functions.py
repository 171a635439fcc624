"""Make the functions of Baselines that use TensorFlow run in v1 mode, and the user's envs and callbacks outside it."""

from __future__ import annotations

import functools
import inspect
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any, Callable

import wrapt

# What Baselines calls TensorFlow and its parts.
_TENSORFLOW_NAMES = frozenset({"tf", "tc", "layers"})


def adapt(module: ModuleType) -> None:
    classes = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__]
    for owner in [module, *classes]:
        for name, value in list(vars(owner).items()):
            is_static = isinstance(value, (staticmethod, classmethod))
            function = value.__func__ if is_static else value
            if runs_in_v1_mode(function, module):
                setattr(owner, name, type(value)(_in_v1_mode(function)) if is_static else _in_v1_mode(function))


def runs_in_v1_mode(function: Any, module: ModuleType) -> bool:
    """Whether this is a function of the module's own that uses TensorFlow."""
    is_own = isinstance(function, FunctionType) and function.__module__ == module.__name__
    return is_own and _uses_tensorflow(inspect.unwrap(function).__code__)


def _uses_tensorflow(code: CodeType) -> bool:
    return not _TENSORFLOW_NAMES.isdisjoint(code.co_names + code.co_varnames) or any(
        _uses_tensorflow(inner) for inner in code.co_consts if isinstance(inner, CodeType)
    )


def _in_v1_mode(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return _call_in_v1_mode(function, args, kwargs)

    return wrapper


def _call_in_v1_mode(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        from . import modes
    except ImportError:  # `set_global_seeds` works without TensorFlow; the others say themselves what is missing.
        return function(*args, **kwargs)
    with modes.v1():
        result = function(*args, **kwargs)
    # `build_policy` and its like return the function that builds the graph.
    if isinstance(result, FunctionType) and _uses_tensorflow(result.__code__):
        return _in_v1_mode(result)
    return result


def in_user_mode(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        modes = sys.modules.get(f"{__package__}.modes")
        if modes is None:  # Nothing has left user mode, and an env's worker process need not import TensorFlow.
            return function(*args, **kwargs)
        with modes.user():
            return function(*args, **kwargs)

    return wrapper


class EnvInUserMode(wrapt.ObjectProxy):
    @in_user_mode
    def reset(self, **kwargs: Any) -> Any:
        return self.__wrapped__.reset(**kwargs)

    @in_user_mode
    def step(self, action: Any) -> Any:
        return self.__wrapped__.step(action)
