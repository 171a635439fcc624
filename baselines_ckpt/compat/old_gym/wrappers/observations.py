"""Wrappers that select and flatten observations."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from ....protocols.gym import Env
from .. import spaces
from ..core import ObservationWrapper


class FilterObservation(ObservationWrapper):
    """Keeps some keys of a Dict, in the env's own order and not in that of `filter_keys`."""

    def __init__(self, env: Env, filter_keys: Sequence[str] | None = None) -> None:
        super().__init__(env)
        parts = self.observation_space.spaces
        self._filter_keys = tuple(parts if filter_keys is None else filter_keys)
        missing = [key for key in self._filter_keys if key not in parts]
        if missing:
            raise ValueError(f"the observation has no keys {missing}; it has {list(parts)}")
        self.observation_space = spaces.Dict([(key, part) for key, part in parts.items() if key in self._filter_keys])

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        kept = [(key, value) for key, value in observation.items() if key in self._filter_keys]
        return type(observation)(kept)


class FlattenObservation(ObservationWrapper):
    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._nested_space = self.observation_space
        self.observation_space = spaces.Box(-np.inf, np.inf, (spaces.flatdim(self._nested_space),), np.float32)

    def observation(self, observation: Any) -> np.ndarray:
        return spaces.flatten(self._nested_space, observation)


class FlattenDictWrapper(ObservationWrapper):
    """The way to filter and flatten until 2019, which keeps the order of `dict_keys`."""

    def __init__(self, env: Env, dict_keys: Sequence[str]) -> None:
        super().__init__(env)
        self.dict_keys = list(dict_keys)
        self._kept_space = spaces.Dict([(key, self.observation_space[key]) for key in self.dict_keys])
        self.observation_space = spaces.Box(-np.inf, np.inf, (spaces.flatdim(self._kept_space),), np.float32)

    def observation(self, observation: dict[str, Any]) -> np.ndarray:
        return spaces.flatten(self._kept_space, observation)


class TransformObservation(ObservationWrapper):
    def __init__(self, env: Env, f: Callable[[Any], Any]) -> None:
        super().__init__(env)
        self.f = f

    def observation(self, observation: Any) -> Any:
        return self.f(observation)
