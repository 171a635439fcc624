"""mujoco-py's `MjSim`, as far as envs use it to step and to keep a state."""

from __future__ import annotations

from typing import NamedTuple

import mujoco
import numpy as np

from .failures import MujocoException, ignore_mujoco_warnings
from .models import simulated


class MjSimState(NamedTuple):
    time: float
    qpos: np.ndarray
    qvel: np.ndarray
    act: np.ndarray | None
    udd_state: object = None

    def flatten(self) -> np.ndarray:
        return np.concatenate([[self.time], self.qpos, self.qvel, [] if self.act is None else self.act])


class MjSim:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData | None = None, nsubsteps: int = 1) -> None:
        self.model = model
        self.data = mujoco.MjData(model) if data is None else data
        self.nsubsteps = nsubsteps
        simulated[id(model)] = self.data

    def step(self) -> None:
        """Today's MuJoCo answers a simulation that has blown up by starting it again, and counts a warning."""
        counts = self.data.warning.number
        counts[:] = 0
        mujoco.mj_step(self.model, self.data, self.nsubsteps)
        if counts.any() and not ignore_mujoco_warnings.depth:
            kind = int(counts.argmax())
            raise MujocoException(mujoco.mju_warningText(kind, self.data.warning.lastinfo[kind]))

    def forward(self) -> None:
        mujoco.mj_forward(self.model, self.data)

    def reset(self) -> None:
        mujoco.mj_resetData(self.model, self.data)

    def set_constants(self) -> None:
        mujoco.mj_setConst(self.model, self.data)

    def get_state(self) -> MjSimState:
        return MjSimState(self.data.time, self.data.qpos.copy(), self.data.qvel.copy(), self.data.act.copy(), {})

    def set_state(self, state: MjSimState) -> None:
        self.data.time, self.data.qpos, self.data.qvel, act, *_ = state
        if self.model.na:
            self.data.act = act

    def set_state_from_flattened(self, values: np.ndarray) -> None:
        time, qpos, qvel, act = np.split(values, np.cumsum([1, self.model.nq, self.model.nv]))
        self.set_state(MjSimState(time[0], qpos, qvel, act))
