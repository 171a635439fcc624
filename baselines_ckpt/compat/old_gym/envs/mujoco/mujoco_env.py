"""The base class of MuJoCo envs, with the part of mujoco-py's `sim` that their subclasses use."""

from __future__ import annotations

from typing import Any

import mujoco
import numpy as np
from gymnasium.envs.mujoco import mujoco_env as successor

from ... import spaces
from ...core import Env
from .._successors import OldApi


class Simulation:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self.model = model
        self.data = data

    def step(self) -> None:
        mujoco.mj_step(self.model, self.data)

    def forward(self) -> None:
        mujoco.mj_forward(self.model, self.data)

    def reset(self) -> None:
        mujoco.mj_resetData(self.model, self.data)


class OldMujocoApi(OldApi):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A subclass declares no observation space: it is whatever its `step` returns.
        observation, *_ = self.step(np.zeros(self.action_space.shape))
        self.observation_space = convert_observation_to_space(observation)

    @property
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
