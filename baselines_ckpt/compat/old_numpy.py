"""NumPy for the few modules of Baselines that rely on what NumPy 2 forbids."""

from __future__ import annotations

from typing import Any

import numpy as np


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return globals().setdefault(name, getattr(np, name))


def array(value: Any, *args: Any, copy: bool = True, **kwargs: Any) -> Any:
    """`copy=False` used to mean "only if needed"."""
    return _lenient((np.array if copy else np.asarray)(value, *args, **kwargs))


def zeros(*args: Any, **kwargs: Any) -> Any:
    return _lenient(np.zeros(*args, **kwargs))


def to_float(value: Any) -> float:
    """`float`, which used to take any array of one element."""
    return float(value.item() if isinstance(value, np.ndarray) else value)


class _Vector(np.ndarray):
    """Takes an array of one element where it expects a number."""

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value.reshape(()) if isinstance(value, np.ndarray) and value.size == 1 else value)

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = result.view(np.ndarray)
        return plain[()] if return_scalar else plain


def _lenient(values: Any) -> Any:
    return values.view(_Vector) if values.ndim == 1 else values
