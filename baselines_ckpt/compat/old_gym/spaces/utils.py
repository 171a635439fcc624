"""Between a space's values and flat vectors.

Gymnasium's functions of these names give a policy other inputs: they one-hot encode a MultiDiscrete, and keep dtypes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .classes import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple


def flatdim(space: Space) -> int:
    if isinstance(space, Discrete):
        return int(space.n)
    if isinstance(space, (Box, MultiBinary, MultiDiscrete)):
        return int(np.prod(space.shape or ()))
    return sum(flatdim(part) for part in _parts(space).values())


def flatten(space: Space, x: Any) -> np.ndarray:
    if isinstance(space, Discrete):
        one_hot = np.zeros(space.n, np.float32)
        one_hot[x - space.start] = 1
        return one_hot
    if isinstance(space, Box):
        return np.asarray(x, np.float32).flatten()
    if isinstance(space, (MultiBinary, MultiDiscrete)):
        return np.asarray(x).flatten()
    return np.concatenate([flatten(part, x[key]) for key, part in _parts(space).items()])


def unflatten(space: Space, x: np.ndarray) -> Any:
    if isinstance(space, Discrete):
        return int(np.flatnonzero(x)[0] + space.start)
    if isinstance(space, Box):
        return np.asarray(x, np.float32).reshape(space.shape)
    if isinstance(space, (MultiBinary, MultiDiscrete)):
        return np.asarray(x).reshape(space.shape)
    parts = _parts(space)
    pieces = np.split(np.asarray(x), np.cumsum([flatdim(part) for part in parts.values()], dtype=int))
    values = {key: unflatten(parts[key], piece) for key, piece in zip(parts, pieces)}
    return values if isinstance(space, Dict) else tuple(values.values())


def _parts(space: Space) -> dict[Any, Space]:
    """The spaces within a Dict or a Tuple, by key or by index."""
    if isinstance(space, Dict):
        return space.spaces
    if isinstance(space, Tuple):
        return dict(enumerate(space.spaces))
    raise NotImplementedError(f"{space} has no flat form")
