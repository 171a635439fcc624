"""An env's classes under the names in the first release's pickles. deepq's `save_act` can hold a whole env.

Those whose attributes have changed since then are built anew around the env that they wrap.
"""

# ruff: noqa: F401

from __future__ import annotations

from typing import Any

from .old_gym import adapters, wrappers
from .old_gym.adapters import Seedable as _Unseeded
from .old_gym.adapters import _Generator, with_old_api
from .old_gym.core import ActionWrapper, Env, ObservationWrapper, RewardWrapper, Wrapper
from .old_gym.wrappers import TimeLimit


class _FromGymnasium(adapters.FromGymnasium):
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__init__(state["env"])
        seed = state["_next_seed"]
        self.seed(seed.get("seed") if isinstance(seed, dict) else seed)


class FilterObservation(wrappers.FilterObservation):
    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _filter_keys=tuple(state["observation_space"].spaces))


class FlattenObservation(wrappers.FlattenObservation):
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__init__(state["env"])


FlattenDictWrapper = FlattenObservation  # It was one, around a FilterObservation.
