"""Between our spaces and Gymnasium's. A kind of space that gym 0.15 did not have stays as it is."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.vector.utils import batch_space

from . import classes


def from_gymnasium(space: gymnasium.Space) -> classes.Space:
    """Takes the spaces of gym 0.26 too."""
    return _rebuild(space, classes)


def to_gymnasium(space: Any) -> gymnasium.Space:
    return _rebuild(space, gymnasium.spaces)


def _rebuild(space: Any, library: ModuleType) -> Any:
    kind = type(space).__name__
    if not type(space).__module__.startswith(("gymnasium.spaces.", "gym.spaces.", classes.__name__)):
        return space  # Somebody's own subclass.
    if kind == "Box":
        return library.Box(space.low, space.high, space.shape, space.dtype)
    if kind == "Discrete":
        return library.Discrete(space.n, start=getattr(space, "start", 0))
    if kind == "MultiDiscrete":
        return library.MultiDiscrete(space.nvec, space.dtype, start=getattr(space, "start", None))
    if kind == "MultiBinary":
        return library.MultiBinary(space.n)
    if kind == "Tuple":
        return library.Tuple([_rebuild(part, library) for part in space.spaces])
    if kind == "Dict":
        return library.Dict([(key, _rebuild(part, library)) for key, part in space.spaces.items()])
    return space


def _batch(space: classes.Space, n: int = 1) -> gymnasium.Space:
    """Gymnasium's vector envs seed a batch from the space's generator, and refuse the old kind that ours have."""
    plain = to_gymnasium(space)
    return gymnasium.spaces.Tuple([space] * n) if plain is space else batch_space(plain, n)


batch_space.register(classes.Space, _batch)
