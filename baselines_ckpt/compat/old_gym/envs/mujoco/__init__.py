"""`gym.envs.mujoco`, on Gymnasium's v4 envs: v5 changed the observations, so an old policy would not fit it."""

# ruff: noqa: E402

from __future__ import annotations

from ..._aliases import add_submodules
from ...core import Env
from .._successors import require_family

require_family("mujoco")

from gymnasium.envs.mujoco import (
    ant_v4,
    half_cheetah_v4,
    hopper_v4,
    humanoid_v4,
    humanoidstandup_v4,
    inverted_double_pendulum_v4,
    inverted_pendulum_v4,
    pusher_v5,
    reacher_v4,
    swimmer_v4,
    walker2d_v4,
)

from .mujoco_env import MujocoEnv as MujocoEnv
from .mujoco_env import OldMujocoApi


class AntEnv(OldMujocoApi, ant_v4.AntEnv, Env):
    # They are 84 of the 111 observations.
    _defaults = {"use_contact_forces": True}  # noqa: RUF012


class HalfCheetahEnv(OldMujocoApi, half_cheetah_v4.HalfCheetahEnv, Env):
    pass


class HopperEnv(OldMujocoApi, hopper_v4.HopperEnv, Env):
    pass


class HumanoidEnv(OldMujocoApi, humanoid_v4.HumanoidEnv, Env):
    pass


class HumanoidStandupEnv(OldMujocoApi, humanoidstandup_v4.HumanoidStandupEnv, Env):
    pass


class InvertedDoublePendulumEnv(OldMujocoApi, inverted_double_pendulum_v4.InvertedDoublePendulumEnv, Env):
    pass


class InvertedPendulumEnv(OldMujocoApi, inverted_pendulum_v4.InvertedPendulumEnv, Env):
    pass


class PusherEnv(OldMujocoApi, pusher_v5.PusherEnv, Env):
    """v4 does not run on MuJoCo 3, and v5 has the same observations."""


class ReacherEnv(OldMujocoApi, reacher_v4.ReacherEnv, Env):
    pass


class SwimmerEnv(OldMujocoApi, swimmer_v4.SwimmerEnv, Env):
    pass


class Walker2dEnv(OldMujocoApi, walker2d_v4.Walker2dEnv, Env):
    pass


add_submodules(__name__, "ant", "half_cheetah", "hopper", "humanoid", "humanoidstandup", "pusher", "reacher")
add_submodules(__name__, "inverted_double_pendulum", "inverted_pendulum", "swimmer", "walker2d")
add_submodules(__name__, "ant_v3", "half_cheetah_v3", "hopper_v3", "humanoid_v3", "swimmer_v3", "walker2d_v3")
