"""`gym.envs.mujoco`, on Gymnasium's v4 envs: v5 changed the observations, so an old policy would not fit it."""

# ruff: noqa: E402

from __future__ import annotations

from ..._aliases import add_submodules
from .._successors import old_class, require_family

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
from .mujoco_env import StockEnv


class AntEnv(StockEnv, ant_v4.AntEnv):
    # They are 84 of the 111 observations.
    _defaults = {"use_contact_forces": True}  # noqa: RUF012


HalfCheetahEnv = old_class(__name__, half_cheetah_v4.HalfCheetahEnv, StockEnv)
HopperEnv = old_class(__name__, hopper_v4.HopperEnv, StockEnv)
HumanoidEnv = old_class(__name__, humanoid_v4.HumanoidEnv, StockEnv)
HumanoidStandupEnv = old_class(__name__, humanoidstandup_v4.HumanoidStandupEnv, StockEnv)
InvertedDoublePendulumEnv = old_class(__name__, inverted_double_pendulum_v4.InvertedDoublePendulumEnv, StockEnv)
InvertedPendulumEnv = old_class(__name__, inverted_pendulum_v4.InvertedPendulumEnv, StockEnv)
# Its v4 does not run on MuJoCo 3, and v5 has the same observations.
PusherEnv = old_class(__name__, pusher_v5.PusherEnv, StockEnv)
ReacherEnv = old_class(__name__, reacher_v4.ReacherEnv, StockEnv)
SwimmerEnv = old_class(__name__, swimmer_v4.SwimmerEnv, StockEnv)
Walker2dEnv = old_class(__name__, walker2d_v4.Walker2dEnv, StockEnv)

add_submodules(__name__, "ant", "half_cheetah", "hopper", "humanoid", "humanoidstandup", "pusher", "reacher")
add_submodules(__name__, "inverted_double_pendulum", "inverted_pendulum", "swimmer", "walker2d")
add_submodules(__name__, "ant_v3", "half_cheetah_v3", "hopper_v3", "humanoid_v3", "swimmer_v3", "walker2d_v3")
