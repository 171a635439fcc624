"""`gym.envs.robotics`, on gymnasium-robotics."""

# ruff: noqa: E402

from __future__ import annotations

import functools

import numpy as np

from ..core import Env
from ._successors import OldApi, require_family

require_family("robotics")

from gymnasium_robotics.envs.fetch import pick_and_place, push, reach, slide
from gymnasium_robotics.envs.shadow_dexterous_hand import (
    manipulate_block,
    manipulate_block_touch_sensors,
    manipulate_egg,
    manipulate_egg_touch_sensors,
    manipulate_pen,
    manipulate_pen_touch_sensors,
)
from gymnasium_robotics.envs.shadow_dexterous_hand import reach as hand_reach

from ...old_mujoco_py.simulation import MjSim


class _OldGoalApi(OldApi):
    @functools.cached_property
    def sim(self) -> MjSim:
        return MjSim(self.model, self.data, self.n_substeps)

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: object) -> np.ndarray:
        """her passes these by name, and the successors call the second one `goal`."""
        return super().compute_reward(achieved_goal, desired_goal, info)


class FetchPickAndPlaceEnv(_OldGoalApi, pick_and_place.MujocoFetchPickAndPlaceEnv, Env):
    pass


class FetchPushEnv(_OldGoalApi, push.MujocoFetchPushEnv, Env):
    pass


class FetchReachEnv(_OldGoalApi, reach.MujocoFetchReachEnv, Env):
    pass


class FetchSlideEnv(_OldGoalApi, slide.MujocoFetchSlideEnv, Env):
    pass


class HandReachEnv(_OldGoalApi, hand_reach.MujocoHandReachEnv, Env):
    pass


class HandBlockEnv(_OldGoalApi, manipulate_block.MujocoHandBlockEnv, Env):
    pass


class HandBlockTouchSensorsEnv(_OldGoalApi, manipulate_block_touch_sensors.MujocoHandBlockTouchSensorsEnv, Env):
    pass


class HandEggEnv(_OldGoalApi, manipulate_egg.MujocoHandEggEnv, Env):
    pass


class HandEggTouchSensorsEnv(_OldGoalApi, manipulate_egg_touch_sensors.MujocoHandEggTouchSensorsEnv, Env):
    pass


class HandPenEnv(_OldGoalApi, manipulate_pen.MujocoHandPenEnv, Env):
    pass


class HandPenTouchSensorsEnv(_OldGoalApi, manipulate_pen_touch_sensors.MujocoHandPenTouchSensorsEnv, Env):
    pass
