"""The base class of MuJoCo envs."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from gymnasium.envs.mujoco import mujoco_env as successor

from ... import spaces
from ...core import Env
from .._successors import OldApi
from .simulation import Simulation


class OldMujocoApi(OldApi):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A subclass declares no observation space: it is whatever its `step` returns.
        observation, *_ = self.step(np.zeros(self.action_space.shape))
        self.observation_space = convert_observation_to_space(observation)

    @functools.cached_property
    def sim(self) -> Simulation:
        return Simulation(self.model, self.data)


class MujocoEnv(OldMujocoApi, successor.MujocoEnv, Env):
    def __init__(self, model_path: str, frame_skip: int) -> None:
        self.metadata = {"render_modes": ["human", "rgb_array", "depth_array"]}
        super().__init__(model_path, frame_skip, observation_space=None)
        self.metadata["render_fps"] = self.metadata["video.frames_per_second"] = round(1 / self.dt)


def convert_observation_to_space(observation: np.ndarray | dict[str, Any]) -> spaces.Space:
    if isinstance(observation, dict):
        return spaces.Dict([(key, convert_observation_to_space(part)) for key, part in observation.items()])
    return spaces.Box(-np.inf, np.inf, observation.shape, observation.dtype)
