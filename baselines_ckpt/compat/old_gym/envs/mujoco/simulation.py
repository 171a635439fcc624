"""mujoco-py's `sim`, as far as envs use it to step, and to find their parts by name."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import mujoco
import numpy as np
import wrapt

_PARTS = "actuator|body|camera|geom|joint|sensor|site"


class _Model(wrapt.ObjectProxy):
    """Adds `body_name2id(name)`, `body_names` and their like."""

    def __getattr__(self, name: str) -> Any:
        match = re.fullmatch(f"({_PARTS})_(name2id|names)", name)
        if not match:
            return getattr(self.__wrapped__, name)
        kind, wanted = match.groups()
        find = getattr(self.__wrapped__, kind)
        if wanted == "name2id":
            return lambda part: find(part).id
        counters = {"actuator": "nu", "camera": "ncam", "joint": "njnt"}
        count = getattr(self.__wrapped__, counters.get(kind, "n" + kind))
        return tuple(find(index).name for index in range(count))


class _Data(wrapt.ObjectProxy):
    """Adds `get_body_xpos(name)`, `get_joint_qpos(name)`, `body_xpos` and their like."""

    def __getattr__(self, name: str) -> Any:
        if name in ("body_xpos", "body_xquat", "body_xmat"):
            return getattr(self.__wrapped__, name[len("body_") :])
        match = re.fullmatch(f"get_({_PARTS})_(xpos|xipos|xquat|xmat|qpos|qvel)", name)
        if not match:
            return getattr(self.__wrapped__, name)
        kind, field = match.groups()

        def get(part: str) -> Any:
            values = getattr(getattr(self.__wrapped__, kind)(part), field)
            if field == "xmat":
                return values.reshape(3, 3)
            return values[0] if len(values) == 1 else values

        return get


class State(NamedTuple):
    time: float
    qpos: np.ndarray
    qvel: np.ndarray
    act: np.ndarray


class Simulation:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model = model
        self._data = data
        self.model = _Model(model)
        self.data = _Data(data)

    def step(self) -> None:
        mujoco.mj_step(self._model, self._data)

    def forward(self) -> None:
        mujoco.mj_forward(self._model, self._data)

    def reset(self) -> None:
        mujoco.mj_resetData(self._model, self._data)

    def get_state(self) -> State:
        return State(self._data.time, self._data.qpos.copy(), self._data.qvel.copy(), self._data.act.copy())

    def set_state(self, state: State) -> None:
        self._data.time, self._data.qpos, self._data.qvel, self._data.act = state
