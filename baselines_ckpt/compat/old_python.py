"""The names that the standard library has lost since Python 3.7, and that libraries of that time use."""

from __future__ import annotations

import collections
import collections.abc
import inspect
from typing import Any, Callable

_ABSTRACT_CLASSES = """
    Callable Collection Container Generator Hashable ItemsView Iterable Iterator KeysView Mapping MutableMapping
    MutableSequence MutableSet Reversible Sequence Set Sized ValuesView
""".split()  # noqa: SIM905

ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")


def restore() -> None:
    """For the whole process, so only `exec` does this."""
    for name in _ABSTRACT_CLASSES:
        vars(collections).setdefault(name, getattr(collections.abc, name))
    vars(inspect).setdefault("ArgSpec", ArgSpec)
    vars(inspect).setdefault("getargspec", _getargspec)


def _getargspec(function: Callable[..., Any]) -> ArgSpec:
    return ArgSpec(*inspect.getfullargspec(function)[:4])
