"""`gym.envs.classic_control`."""

from __future__ import annotations

from gymnasium.envs import classic_control as successors
from gymnasium.envs.classic_control.acrobot import bound, rk4, wrap
from gymnasium.envs.classic_control.pendulum import angle_normalize

from ..._aliases import add_submodules
from ...core import Env
from .._successors import OldApi
from . import rendering

__all__ = [
    "AcrobotEnv",
    "CartPoleEnv",
    "Continuous_MountainCarEnv",
    "MountainCarEnv",
    "PendulumEnv",
    "angle_normalize",
    "bound",
    "rendering",
    "rk4",
    "wrap",
]


class AcrobotEnv(OldApi, successors.AcrobotEnv, Env):
    pass


class CartPoleEnv(OldApi, successors.CartPoleEnv, Env):
    @property
    def steps_beyond_done(self) -> int | None:
        """Subclasses with a `reset` or `step` of their own keep this count under its old name."""
        return self.steps_beyond_terminated

    @steps_beyond_done.setter
    def steps_beyond_done(self, steps: int | None) -> None:
        self.steps_beyond_terminated = steps


class Continuous_MountainCarEnv(OldApi, successors.Continuous_MountainCarEnv, Env):
    pass


class MountainCarEnv(OldApi, successors.MountainCarEnv, Env):
    pass


class PendulumEnv(OldApi, successors.PendulumEnv, Env):
    pass


add_submodules(__name__, "acrobot", "cartpole", "continuous_mountain_car", "mountain_car", "pendulum")
