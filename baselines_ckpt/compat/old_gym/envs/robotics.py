"""`gym.envs.robotics`, on gymnasium-robotics."""

# ruff: noqa: E402

from __future__ import annotations

import functools

import numpy as np

from ._successors import OldApi, old_class, require_family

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


_goal_env = functools.partial(old_class, __name__, api=_OldGoalApi)

FetchPickAndPlaceEnv = _goal_env(pick_and_place.MujocoFetchPickAndPlaceEnv)
FetchPushEnv = _goal_env(push.MujocoFetchPushEnv)
FetchReachEnv = _goal_env(reach.MujocoFetchReachEnv)
FetchSlideEnv = _goal_env(slide.MujocoFetchSlideEnv)
HandReachEnv = _goal_env(hand_reach.MujocoHandReachEnv)
HandBlockEnv = _goal_env(manipulate_block.MujocoHandBlockEnv)
HandBlockTouchSensorsEnv = _goal_env(manipulate_block_touch_sensors.MujocoHandBlockTouchSensorsEnv)
HandEggEnv = _goal_env(manipulate_egg.MujocoHandEggEnv)
HandEggTouchSensorsEnv = _goal_env(manipulate_egg_touch_sensors.MujocoHandEggTouchSensorsEnv)
HandPenEnv = _goal_env(manipulate_pen.MujocoHandPenEnv)
HandPenTouchSensorsEnv = _goal_env(manipulate_pen_touch_sensors.MujocoHandPenTouchSensorsEnv)
