"""Replace a function of Baselines when its module is imported, or at once if it already is.

Baselines has moved and renamed things over the years, and forks have too. So a hook names every place at which its
target may be, and does nothing where that is absent. ``Algorithm.misfit`` notices before training what is missing.
"""

from __future__ import annotations

import functools
import inspect
import sys
import weakref
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Callable

import wrapt

from ..errors import CheckpointError

_AROUND = "_baselines_ckpt_around"  # which `functools.wraps` hands on to whatever wraps the wrapper

_originals: weakref.WeakKeyDictionary[Callable[..., Any], Callable[..., Any]] = weakref.WeakKeyDictionary()


@functools.lru_cache(maxsize=None)
def refuse_tf2_branch(folder: str) -> None:
    """It has a command line, but neither master's placeholders nor any way to make a session."""
    has_driver, has_inputs = Path(folder, "run.py").exists(), Path(folder, "common", "input.py").exists()
    tf_util = Path(folder, "common", "tf_util.py")
    if has_driver and not has_inputs and tf_util.exists() and b"Session(" not in tf_util.read_bytes():
        raise CheckpointError(
            f"{folder} is Baselines' tf2 branch, which has no sessions to save; "
            "check out master, which baselines_ckpt runs on TensorFlow 2"
        )


def when_imported(module: str, hook: Callable[[ModuleType], None]) -> None:
    def checked_hook(imported: ModuleType) -> None:
        refuse_tf2_branch(next(iter(sys.modules["baselines"].__path__)))
        hook(imported)

    wrapt.register_post_import_hook(checked_hook, f"baselines.{module}")


def wrap(target: str, around: Callable[..., Any]) -> None:
    """Send calls of ``"module:function"`` or ``"module:Class.method"`` to ``around(original, *args, **kwargs)``."""
    module, _, attribute = target.partition(":")

    def wrap_if_defined(imported: ModuleType) -> None:
        if defines(imported, attribute.partition(".")[0]):
            wrap_now(imported, attribute, around)

    when_imported(module, wrap_if_defined)


def defines(module: ModuleType, name: str) -> bool:
    """False for what it lacks, and for what it has imported from another module of Baselines."""
    value = getattr(module, name, None)
    home = getattr(value, "__module__", None) or ""
    return value is not None and (home == module.__name__ or not home.startswith("baselines."))


def find(module: ModuleType, attribute: str) -> Any:
    """A module's ``function`` or ``Class.method``, or None."""
    found: Any = module
    for name in attribute.split("."):
        found = getattr(found, name, None)
    return found


def wrap_now(module: ModuleType, attribute: str, around: Callable[..., Any]) -> None:
    """Does nothing if the attribute is missing, or already has this hook."""
    original = find(module, attribute)
    if original is None or getattr(original, _AROUND, None) is around:
        return

    # A plain function, unlike a wrapt proxy, can still be pickled by name.
    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return around(original, *args, **kwargs)

    setattr(wrapper, _AROUND, around)
    _originals[wrapper] = original
    class_name, _, name = attribute.rpartition(".")
    owner = getattr(module, class_name) if class_name else module
    is_static = isinstance(inspect.getattr_static(owner, name), staticmethod)
    setattr(owner, name, staticmethod(wrapper) if is_static else wrapper)
    if getattr(original, "__module__", None) == module.__name__ and not class_name:
        for other_name, other in list(sys.modules.items()):
            if other_name.startswith("baselines.") and getattr(other, "__dict__", {}).get(name) is original:
                setattr(other, name, wrapper)


def unhooked(function: Callable[..., Any]) -> Callable[..., Any]:
    return _originals.get(function, function)


def names_in(function: Callable[..., Any]) -> set[str]:
    """The variables and attributes that a function's code mentions, and that of the functions inside it."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return set() if code is None else _names_in(code)


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return {*code.co_names, *code.co_varnames, *code.co_cellvars}.union(*inner)


def closure_of(function: Any) -> dict[str, Any]:
    """What a closure or a ``partial`` holds, by name. Baselines' models keep much in theirs."""
    if inspect.isfunction(function):
        return dict(inspect.getclosurevars(inspect.unwrap(function)).nonlocals)
    return dict(getattr(function, "keywords", {}))
