"""Make old code's functions that use TensorFlow run in v1 mode, and the user's envs and callbacks outside it."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any, Callable, Mapping, TypeVar

import wrapt

Result = TypeVar("Result")

MODES = f"{__package__}.old_tensorflow.modes"

_TENSORFLOW_MODULES = ("tensorflow", "tf_keras", "tf_slim", f"{__package__}.old_tensorflow")

# These run at every step, and mention TensorFlow only to look at what exists. A switch of modes would cost more.
_BUILD_NOTHING = {
    ("baselines.common.policies", "PolicyWithValue._evaluate"),
    ("baselines.common.tf_util", "get_session"),
}


def adapt(module: ModuleType) -> None:
    """Wrap the module's own functions, methods and properties that use TensorFlow."""
    aliases = _tensorflow_aliases(vars(module))
    owners: list[ModuleType | type] = [module]
    for value in vars(module).values():
        if inspect.isclass(value) and value.__module__ == module.__name__:
            owners.append(value)

    def adapted(value: Any) -> Any:
        if isinstance(value, (staticmethod, classmethod)):
            function = adapted(value.__func__)
            return value if function is value.__func__ else type(value)(function)
        if type(value) is property:
            getter = adapted(value.fget)
            return value if getter is value.fget else value.getter(getter)
        is_own = isinstance(value, FunctionType) and value.__module__ == module.__name__
        if not is_own or (module.__name__, value.__qualname__) in _BUILD_NOTHING:
            return value
        return in_v1_mode(value) if uses_tensorflow(value, aliases) else value

    for owner in owners:
        for name, value in list(vars(owner).items()):
            replacement = adapted(value)
            if replacement is not value:
                setattr(owner, name, replacement)


def uses_tensorflow(function: Callable[..., object], aliases: set[str] | None = None) -> bool:
    function = inspect.unwrap(function)
    if not isinstance(function, FunctionType):
        return False
    return mentions_tensorflow(function.__code__, aliases or _tensorflow_aliases(function.__globals__))


def mentions_tensorflow(code: CodeType, aliases: set[str]) -> bool:
    """Whether the code, or a function inside it, imports TensorFlow or uses one of these names for its parts."""
    for name in code.co_names + code.co_freevars:
        if name in aliases or name.partition(".")[0] == "tensorflow":
            return True
    return any(mentions_tensorflow(inner, aliases) for inner in code.co_consts if isinstance(inner, CodeType))


def _tensorflow_aliases(module_globals: Mapping[str, object]) -> set[str]:
    """What a module calls TensorFlow and the parts that it has imported from it."""
    aliases = {"tf"}
    for name, value in module_globals.items():
        if issubclass(type(value), ModuleType):
            home = vars(value).get("__name__")
        else:
            home = value.__module__ if issubclass(type(value), (FunctionType, type)) else None
        if isinstance(home, str) and home.startswith(_TENSORFLOW_MODULES):
            aliases.add(name)
    return aliases


def in_v1_mode(function: Callable[..., Result]) -> Callable[..., Result]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Result:
        return _call_in_v1_mode(function, args, kwargs)

    return wrapper


# deepq's act pickles refer to this function by name.
def _call_in_v1_mode(function: Callable[..., Any], args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
    try:
        modes = _import_modes()
    except ImportError:  # `set_global_seeds` works without TensorFlow; the others say themselves what is missing.
        return function(*args, **kwargs)
    with modes.v1():
        result = function(*args, **kwargs)
    # `build_policy` and its like return the function that builds the graph.
    if isinstance(result, FunctionType) and uses_tensorflow(result):
        return in_v1_mode(result)
    return result


@functools.lru_cache(maxsize=None)
def _import_modes() -> ModuleType:
    """An import statement would pass through our hook at every call."""
    return importlib.import_module(MODES)


def in_user_mode(function: Callable[..., Result]) -> Callable[..., Result]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Result:
        modes = sys.modules.get(MODES)
        if modes is None:  # Nothing has left user mode, and an env's worker process need not import TensorFlow.
            return function(*args, **kwargs)
        return modes.call_as_user(function, args, kwargs)

    return wrapper


class EnvInUserMode(wrapt.ObjectProxy):
    @in_user_mode
    def reset(self, **kwargs: object) -> object:
        return self.__wrapped__.reset(**kwargs)

    @in_user_mode
    def step(self, action: object) -> object:
        return self.__wrapped__.step(action)
