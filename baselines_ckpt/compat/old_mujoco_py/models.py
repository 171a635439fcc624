"""Load MuJoCo's models, and give them and their data mujoco-py's look-ups by name.

The look-ups are added to MuJoCo's own classes, since its functions take no proxy and it makes no subclass.
"""

from __future__ import annotations

import functools
import os
import re
import weakref
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import mujoco
import numpy as np
import wrapt

from . import old_xml

_COUNTS = {
    "actuator": "nu",
    "body": "nbody",
    "camera": "ncam",
    "geom": "ngeom",
    "joint": "njnt",
    "sensor": "nsensor",
    "site": "nsite",
}
_PARTS = "|".join(_COUNTS)
_FIELDS = "xpos|xipos|xquat|xmat|qpos|qvel|pos|quat|jacp|jacr|xvelp|xvelr"
_JACOBIANS = {"body": mujoco.mj_jacBody, "geom": mujoco.mj_jacGeom, "site": mujoco.mj_jacSite}

#: `const.EQ_WELD` is `mjtEq.mjEQ_WELD`.
const = SimpleNamespace()
for _name, _kind in vars(mujoco).items():
    if _name.startswith("mjt"):
        vars(const).update({key[2:]: int(value) for key, value in getattr(_kind, "__members__", {}).items()})


#: The data of each model that is being simulated, by the model's id. Data keeps its model alive.
simulated: weakref.WeakValueDictionary[int, mujoco.MjData] = weakref.WeakValueDictionary()


def load_model_from_path(path: str) -> mujoco.MjModel:
    if path.endswith(".mjb"):
        return mujoco.MjModel.from_binary_path(path)
    xml = old_xml.modernised(Path(path).read_bytes())
    # By its path, so that MuJoCo finds meshes and textures beside it.
    return mujoco.MjModel.from_xml_path(path, {os.path.basename(path): xml})


def load_model_from_xml(xml: str) -> mujoco.MjModel:
    return mujoco.MjModel.from_xml_string(old_xml.modernised(xml.encode()).decode())


def _of_model(model: mujoco.MjModel, name: str) -> Any:
    """`body_name2id(name)`, `body_id2name(id)`, `body_names` and their like."""
    if name == "data" and id(model) in simulated:
        return _Columns(simulated[id(model)])
    if name in ("get_joint_qpos_addr", "get_joint_qvel_addr"):
        return functools.partial(_address, model, "qpos" in name)
    match = re.fullmatch(f"({_PARTS})_(name2id|id2name|names)", name)
    if not match:
        raise AttributeError(f"'MjModel' object has no attribute {name!r}")
    kind, wanted = match.groups()
    find = getattr(model, kind)
    if wanted == "name2id":
        return lambda part: find(part).id
    if wanted == "id2name":
        return lambda index: find(index).name or None
    return tuple(find(index).name for index in range(getattr(model, _COUNTS[kind])))


def _address(model: mujoco.MjModel, in_qpos: bool, name: str) -> int | tuple[int, int]:
    joint = model.joint(name)
    start, length = (int(joint.qposadr[0]), len(joint.qpos0)) if in_qpos else (int(joint.dofadr[0]), len(joint.damping))
    return start if length == 1 else (start, start + length)


class _Columns(wrapt.ObjectProxy):
    """`model.data` of mujoco-py 0.5, whose vectors were columns."""

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.__wrapped__, "subtree_com" if name == "com_subtree" else name)
        return value[:, None] if np.ndim(value) == 1 else value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, np.reshape(value, np.shape(getattr(self.__wrapped__, name))))


def _of_data(data: mujoco.MjData, name: str) -> Any:
    """`get_body_xpos(name)`, `set_joint_qpos(name, value)`, `body_xpos` and their like."""
    if name in ("body_xpos", "body_xquat", "body_xmat"):
        return getattr(data, name[len("body_") :])
    match = re.fullmatch(f"(get|set)_({_PARTS}|mocap)_({_FIELDS})", name)
    if not match:
        raise AttributeError(f"'MjData' object has no attribute {name!r}")
    verb, kind, field = match.groups()
    return functools.partial(_get if verb == "get" else _set, data, kind, field)


def _get(data: mujoco.MjData, kind: str, field: str, part: str) -> Any:
    if field.startswith(("jac", "xvel")):
        jacobians = np.zeros((2, 3, data.model.nv))
        _JACOBIANS[kind](data.model, data, *jacobians, getattr(data, kind)(part).id)
        jacobian = jacobians["pr".index(field[-1])]
        return jacobian.ravel() if field.startswith("jac") else jacobian @ data.qvel
    values = _view(data, kind, field, part)
    if field == "xmat":
        return values.reshape(3, 3)
    return values[0] if len(values) == 1 else values


def _set(data: mujoco.MjData, kind: str, field: str, part: str, value: object) -> None:
    _view(data, kind, field, part)[:] = value


def _view(data: mujoco.MjData, kind: str, field: str, part: str) -> np.ndarray:
    if kind != "mocap":
        return getattr(getattr(data, kind)(part), field)
    index = data.model.body(part).mocapid[0]
    if index < 0:
        raise ValueError(f"{part} is no mocap body")
    return getattr(data, f"mocap_{field}")[index]


mujoco.MjModel.__getattr__ = _of_model
mujoco.MjData.__getattr__ = _of_data
