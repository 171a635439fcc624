"""The names by which the first release's pickles know an env's classes. deepq's `save_act` can hold a whole env."""

# ruff: noqa: F401

from .old_gym.adapters import FromGymnasium as _FromGymnasium
from .old_gym.adapters import Seedable as _Unseeded
from .old_gym.adapters import _Generator, with_old_api
from .old_gym.core import ActionWrapper, Env, ObservationWrapper, RewardWrapper, Wrapper
from .old_gym.wrappers import FilterObservation, FlattenDictWrapper, FlattenObservation, TimeLimit
