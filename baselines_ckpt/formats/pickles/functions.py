"""What can be told of a function that cloudpickle or dill has saved with its code, without running any of it."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

from .inert import Inert

_MAX_WRAPPINGS = 4


class Function(NamedTuple):
    file: str
    name: str
    #: The globals and attributes that its code mentions.
    mentions: tuple[object, ...]
    #: The variables that it took from the function around it. Pickles from Python 3.8 on keep these out of reach.
    closure: dict[object, Any]
    #: Whether its code has another layout than this Python's, and so cannot be loaded.
    is_foreign: bool


def describe(function: object) -> Function | None:
    """None for anything else, such as a function that is saved by its name. Odd input may raise a PARSE_ERROR."""
    code: Any = function
    for _ in range(_MAX_WRAPPINGS):
        if not isinstance(code, Inert) or not code.args:
            return None
        if code.name == "_create_code" or (code.callee is not None and code.callee.args == ("CodeType",)):
            break
        code = code.args[0]
    else:
        return None

    fields = code.args
    file, name = [field for field in fields if isinstance(field, str)][:2]
    _, mentions, _, free_names, _ = [field for field in fields if isinstance(field, tuple)]
    # A code object has 15 fields until Python 3.7, 16 until 3.10, and then 18. dill may add one.
    layout = (len(fields) >= 16, len(fields) >= 18)
    is_foreign = layout != (sys.version_info >= (3, 8), sys.version_info >= (3, 11))
    return Function(file, name, mentions, dict(zip(free_names, _closure_values(function))), is_foreign)


def _closure_values(function: Any) -> list[object]:
    if function.name == "_create_function":  # dill
        return [cell.args[0] for cell in function.args[4] or ()]
    if function.name != "_fill_function":
        return []
    last = function.args[-1]  # Early releases of cloudpickle passed the values themselves.
    return (last["closure_values"] if isinstance(last, dict) else last) or []
