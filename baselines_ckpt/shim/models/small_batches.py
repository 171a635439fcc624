"""Let a policy that was built for eight envs act on one.

The batch size is part of its graph. So the inputs are filled up by repeating their rows, and the outputs are cut.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

import numpy as np

from ...protocols.baselines import Policy
from ...protocols.tensorflow import Tensor


def evaluate(
    stock: Callable[..., object], policy: Policy, outputs: object, observation: object, **feeds: Any
) -> object:
    """``PolicyWithValue._evaluate``, which is behind ``step`` and ``value`` on master."""
    try:
        return stock(policy, outputs, observation, **feeds)
    except ValueError:
        rows = _rows_if_too_few(observation, policy.X)
        if rows is None:
            raise
    return _filled_up(functools.partial(stock, policy, outputs), policy.X, rows, observation, **feeds)


def accepting(step: Callable[..., object], placeholder: Tensor) -> Callable[..., object]:
    """The same for the ``step`` or ``value`` of a model of before August 2018."""

    @functools.wraps(step)
    def step_of_any_size(*args: Any, **kwargs: Any) -> object:
        rows = _rows_if_too_few(args[0], placeholder) if args else None
        if rows is None:
            return step(*args, **kwargs)
        return _filled_up(step, placeholder, rows, *args, **kwargs)

    return step_of_any_size


def _rows_if_too_few(observation: Any, placeholder: Tensor) -> int | None:
    """The number of observations, if it is below the placeholder's. A single one may come without a batch axis."""
    batch, *shape = placeholder.shape.as_list()
    given = list(np.shape(observation))
    if given == shape:
        given = [1, *shape]
    if batch is None or not given or given[1:] != shape:
        return None
    return given[0] if 0 < given[0] < batch else None


def _filled_up(
    step: Callable[..., Any], placeholder: Tensor, rows: int, observation: Any, *args: Any, **kwargs: Any
) -> object:
    batch, *shape = placeholder.shape.as_list()

    def fill(value: Any) -> object:
        """A state or a mask. One that has the full batch, such as ``initial_state``, stays as it is."""
        if value is None:
            return None
        array = np.atleast_1d(value)
        return np.resize(array, (batch, *array.shape[1:])) if len(array) == rows else value

    def cut(value: Any) -> object:
        return value[:rows] if np.shape(value)[:1] == (batch,) else value

    named = {name: fill(value) for name, value in kwargs.items()}
    result = step(np.resize(observation, (batch, *shape)), *map(fill, args), **named)
    if isinstance(result, (list, tuple)):
        return type(result)(map(cut, result))
    return cut(result)
