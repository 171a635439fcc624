"""What old code gets for `import numpy`: today's NumPy, with the names and habits that 1.18 still allowed."""

from __future__ import annotations

import builtins
import functools
import math  # noqa: F401 (np.math)
import operator
import warnings  # noqa: F401 (np.warnings)
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

_BUILTIN_TYPES = {
    "bool": bool,
    "complex": complex,
    "float": float,
    "int": int,
    "long": int,
    "object": object,
    "str": str,
    "unicode": str,
}
_RENAMED = {
    "AxisError": "exceptions.AxisError",
    "ComplexWarning": "exceptions.ComplexWarning",
    "Inf": "inf",
    "Infinity": "inf",
    "NAN": "nan",
    "NaN": "nan",
    "PINF": "inf",
    "RankWarning": "exceptions.RankWarning",
    "VisibleDeprecationWarning": "exceptions.VisibleDeprecationWarning",
    "alltrue": "all",
    "bool8": "bool_",
    "cfloat": "complex128",
    "complex_": "complex128",
    "cumproduct": "cumprod",
    "float_": "float64",
    "infty": "inf",
    "int0": "intp",
    "longfloat": "longdouble",
    "mat": "asmatrix",
    "product": "prod",
    "round_": "round",
    "row_stack": "vstack",
    "sometrue": "any",
    "string_": "bytes_",
    "trapz": "trapezoid",
    "typeDict": "sctypeDict",
    "uint0": "uintp",
    "unicode_": "str_",
}
_NUMPY_VALUES = (np.ndarray, np.generic)
_IS_NUMPY_2 = int(np.__version__.split(".")[0]) >= 2

NINF = -np.inf
NZERO = -0.0
PZERO = 0.0
alen = len


class _Casts:
    """`np.cast["float32"](x)`."""

    def __getitem__(self, dtype: DTypeLike) -> Callable[[object], np.ndarray]:
        return lambda value: np.asarray(value).astype(dtype)


cast = _Casts()


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return [each for each in [*np.__all__, *_RENAMED] if each[0] != "_" and each not in vars(builtins)]
    if name.startswith("__") and name != "__version__":
        raise AttributeError(name)
    value: object
    if name in _BUILTIN_TYPES:
        value = _BUILTIN_TYPES[name]
    elif name in _RENAMED and name not in vars(np):
        value = operator.attrgetter(_RENAMED[name])(np)
    else:
        value = getattr(np, name)
    globals()[name] = value  # The next look-up is then as fast as NumPy's own.
    return value


def __dir__() -> list[str]:
    return [*dir(np), *_BUILTIN_TYPES, *_RENAMED]


def array(object: object, dtype: DTypeLike | None = None, copy: bool | None = True, **options: Any) -> np.ndarray:
    """`copy=False` meant "only if needed", and rows of different lengths made an array of objects."""
    if not copy and dtype is None and not options and isinstance(object, _NUMPY_VALUES):
        return np.asarray(object)  # deepq's buffer does this a hundred times a step.
    if not copy and _IS_NUMPY_2:
        copy = None
    try:
        return np.array(object, dtype, copy=copy, **options)
    except ValueError as error:
        if dtype is not None or "inhomogeneous" not in str(error):
            raise
    return np.array(object, builtins.object, **options)


def asarray(a: object, dtype: DTypeLike | None = None, order: Any = None, **options: Any) -> np.ndarray:
    return array(a, dtype, order=order or "K", **{"copy": False, **options})


def asfarray(a: object, dtype: DTypeLike = float) -> np.ndarray:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def asscalar(a: np.ndarray) -> object:
    return a.item()


def fromstring(string: Any, dtype: DTypeLike = float, count: int = -1, sep: str = "") -> np.ndarray:
    if sep:
        return np.fromstring(string, dtype, count, sep=sep)
    return np.frombuffer(string, dtype, count).copy()


def in1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, invert: bool = False) -> np.ndarray:
    return np.isin(np.ravel(ar1), ar2, assume_unique, invert)


def reshape(a: ArrayLike, newshape: Any = None, order: Any = "C", *, shape: Any = None) -> np.ndarray:
    shape = shape if newshape is None else newshape
    if type(a) is np.ndarray and order == "C":  # Baselines reshapes every feed, and the method is the quick way.
        return a.reshape(shape)
    return np.reshape(a, shape, order)


def _taking_any_iterable(join: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    @functools.wraps(join)
    def wrapper(arrays: Any, *args: object, **kwargs: object) -> np.ndarray:
        return join(arrays if hasattr(arrays, "__getitem__") else list(arrays), *args, **kwargs)

    return wrapper


hstack = _taking_any_iterable(np.hstack)
stack = _taking_any_iterable(np.stack)
vstack = _taking_any_iterable(np.vstack)
