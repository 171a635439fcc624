"""`gym.envs.box2d`."""

# ruff: noqa: E402

from __future__ import annotations

from .._aliases import add_successors
from ..core import Env
from ._successors import OldApi, require_family

require_family("box2d")

from gymnasium.envs import box2d as successors


class BipedalWalker(OldApi, successors.BipedalWalker, Env):
    pass


class BipedalWalkerHardcore(BipedalWalker):
    _defaults = {"hardcore": True}  # noqa: RUF012


class CarRacing(OldApi, successors.CarRacing, Env):
    pass


class LunarLander(OldApi, successors.LunarLander, Env):
    pass


class LunarLanderContinuous(LunarLander):
    _defaults = {"continuous": True}  # noqa: RUF012


add_successors(
    __name__, successors.bipedal_walker, successors.car_dynamics, successors.car_racing, successors.lunar_lander
)
