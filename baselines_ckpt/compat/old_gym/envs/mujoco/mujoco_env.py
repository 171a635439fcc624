"""The base class of MuJoCo envs."""

from __future__ import annotations

from typing import Any

import mujoco
import numpy as np
from gymnasium.envs.mujoco import mujoco_env as successor
from gymnasium.utils import EzPickle

from ....old_mujoco_py.models import load_model_from_path
from ....old_mujoco_py.simulation import MjSim
from ... import spaces
from ...core import Env
from .._successors import OldApi

DEFAULT_SIZE = 500


class MujocoEnv(OldApi, successor.MujocoEnv, Env):
    _own_model_path: str | None = None

    def __init__(self, model_path: str, frame_skip: int) -> None:
        if isinstance(self, StockEnv):  # Its own `__init__` was passed over, but the successor's `step` needs that.
            self._start(model_path, frame_skip, (), {})
        else:
            self._start(model_path, frame_skip, (model_path, frame_skip), {"observation_space": None})

    def _start(
        self, model_path: str | None, frame_skip: int | None, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        """The first two replace the successor's own, and the other arguments are for it."""
        self._own_model_path = model_path
        self.metadata = {"render_modes": ["human", "rgb_array", "depth_array"]}
        chosen = {name: value for name, value in vars(self).items() if name.startswith("_") and name != "_np_random"}
        OldApi.__init__(self, *args, **kwargs)
        self.__dict__.update(chosen)  # A subclass may have set a weight of the reward already.
        self.frame_skip: int = frame_skip or self.frame_skip
        self.metadata["render_fps"] = self.metadata["video.frames_per_second"] = round(1 / self.dt)

        if hasattr(self, "_step") and type(self).step is MujocoEnv.step:  # written before 2018
            self.step = self._step  # type: ignore[method-assign]
        # A subclass declares no observation space: it is whatever its `step` returns.
        observation, *_ = self.step(np.zeros(self.action_space.shape))
        self._set_observation_space(observation)

    def _initialize_simulation(self) -> tuple[mujoco.MjModel, mujoco.MjData]:
        if self._own_model_path is not None:
            self.fullpath = successor.expand_model_path(self._own_model_path)
        self.sim = MjSim(load_model_from_path(self.fullpath))
        pictures = self.sim.model.vis.global_
        pictures.offwidth, pictures.offheight = max(pictures.offwidth, self.width), max(pictures.offheight, self.height)
        return self.sim.model, self.sim.data

    def _set_observation_space(self, observation: np.ndarray | dict[str, Any]) -> spaces.Space:
        self.observation_space = convert_observation_to_space(observation)
        return self.observation_space

    def do_simulation(self, ctrl: Any, n_frames: int) -> None:
        """Without the successor's check of the shape: old code passes a number, or a batch of one."""
        self._step_mujoco_simulation(ctrl, n_frames)


class StockEnv(MujocoEnv):
    """List this before one of Gymnasium's envs."""

    def __init__(self, *args: Any, xml_file: str | None = None, **kwargs: Any) -> None:
        if xml_file and not hasattr(self, "_ezpickle_args"):
            EzPickle.__init__(self, *args, xml_file=xml_file, **kwargs)
        self._start(xml_file, None, args, kwargs)


def convert_observation_to_space(observation: np.ndarray | dict[str, Any]) -> spaces.Space:
    if isinstance(observation, dict):
        return spaces.Dict([(key, convert_observation_to_space(part)) for key, part in observation.items()])
    return spaces.Box(-np.inf, np.inf, observation.shape, observation.dtype)
