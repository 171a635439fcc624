"""Call a function of NumPy, and if it refuses arguments that 1.18 took, call it again with what 1.18 made of them."""

from __future__ import annotations

import operator
from typing import Any, Callable, Iterable

import numpy as np

_KEYWORDS = {"interpolation": "method", "newshape": "shape", "normed": "density"}


class Lenient:
    """Equals the function and is pickled as it, since libraries such as Numba look NumPy's functions up."""

    __slots__ = ("__wrapped__",)

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__ = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.__wrapped__(*args, **kwargs)
        except (TypeError, ValueError) as error:
            message = str(error)
            if "np.sum(generator)" in message:
                return sum(args[0])
            new_args, new_kwargs = _mended(message, args, kwargs)
            before, after = [*args, *kwargs, *kwargs.values()], [*new_args, *new_kwargs, *new_kwargs.values()]
            if all(map(operator.is_, before, after)):
                raise
        return self(*new_args, **new_kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other == self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ([self.__wrapped__], 0)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


def _mended(message: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Iterable[Any], dict[str, Any]]:
    if "inhomogeneous" in message:
        return [_as_objects_if_ragged(each) for each in args], {
            key: _as_objects_if_ragged(kwargs[key]) for key in kwargs
        }
    if "arrays to stack must be" in message and args and not isinstance(args[0], list):
        return [list(args[0]), *args[1:]], kwargs
    for old, new in _KEYWORDS.items():
        if f"keyword argument '{old}'" in message and old in kwargs and new not in kwargs:
            return args, {new if key == old else key: value for key, value in kwargs.items()}
    return args, kwargs


def _as_objects_if_ragged(value: Any) -> Any:
    """Rows of different lengths, or numbers beside arrays, made an array of objects."""
    if isinstance(value, (np.ndarray, str)) or not hasattr(value, "__len__"):
        return value
    try:
        np.asarray(value)
    except ValueError:
        return np.array(value, object)
    return value


def as_numbers_if_mixed(value: Any) -> Any:
    """Where numbers were asked for, an array of one element could stand among them."""
    objects = _as_objects_if_ragged(value)
    if objects is value or not all(np.isscalar(each) or getattr(each, "size", None) == 1 for each in objects.flat):
        return value
    return np.reshape([np.asarray(each).item() for each in objects.flat], objects.shape)
