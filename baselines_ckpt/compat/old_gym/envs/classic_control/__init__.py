"""`gym.envs.classic_control`."""

from __future__ import annotations

from gymnasium.envs import classic_control as successors

from ..._aliases import add_successors
from ...core import Env
from .._successors import OldApi, old_class
from . import rendering

__all__ = ["AcrobotEnv", "CartPoleEnv", "Continuous_MountainCarEnv", "MountainCarEnv", "PendulumEnv", "rendering"]

AcrobotEnv = old_class(__name__, successors.AcrobotEnv)
Continuous_MountainCarEnv = old_class(__name__, successors.Continuous_MountainCarEnv)
MountainCarEnv = old_class(__name__, successors.MountainCarEnv)
PendulumEnv = old_class(__name__, successors.PendulumEnv)


class CartPoleEnv(OldApi, successors.CartPoleEnv, Env):
    @property
    def steps_beyond_done(self) -> int | None:
        """Subclasses with a `reset` or `step` of their own keep this count under its old name."""
        return self.steps_beyond_terminated

    @steps_beyond_done.setter
    def steps_beyond_done(self, steps: int | None) -> None:
        self.steps_beyond_terminated = steps


add_successors(__name__, successors.acrobot, successors.cartpole, successors.pendulum)
add_successors(__name__, successors.continuous_mountain_car, successors.mountain_car)
