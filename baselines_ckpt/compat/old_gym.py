"""What Baselines gets for `import gym` when only Gymnasium is installed. The two share one registry."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
import re
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import display, imports, old_envs
from .old_envs import ActionWrapper, Env, ObservationWrapper, RewardWrapper, Wrapper, gymnasium  # noqa: F401

# These register their envs when imported; gym had them built in.
for _plugin in "ale_py", "gymnasium_robotics":
    with contextlib.suppress(ImportError):
        importlib.import_module(_plugin)


def __getattr__(name: str) -> Any:
    if name.startswith("__") and name != "__version__":
        raise AttributeError(name)
    return getattr(gymnasium, name)


def make(id: str, **kwargs: Any) -> Any:
    module, _, name = imports.admit_env_module(id).rpartition(":")
    if module:
        importlib.import_module(module)
    spec = gymnasium.spec(name)
    limit = kwargs.pop("max_episode_steps", spec.max_episode_steps)
    # Gymnasium's own wrappers would reject an old-style env.
    bare = dataclasses.replace(spec, max_episode_steps=None, order_enforce=False, disable_env_checker=True)
    env = old_envs.with_old_api(gymnasium.make(bare, **kwargs))
    env.unwrapped.spec.max_episode_steps = limit
    return old_envs.TimeLimit(env, limit) if limit else env


def _all_specs() -> list[Any]:
    return [
        SimpleNamespace(id=spec.id, entry_point=_env_type(spec.entry_point)) for spec in gymnasium.registry.values()
    ]


def _env_type(entry_point: Any) -> str:
    """Baselines picks wrappers and defaults by the last part of an entry point's module, as gym laid them out."""
    module = entry_point.partition(":")[0] if isinstance(entry_point, str) else getattr(entry_point, "__module__", "")
    if module.startswith("ale_py"):
        return "atari"
    if module.startswith("gymnasium_robotics"):
        return "robotics"
    return re.sub(r"^gymnasium\.envs\.(\w+).*", r"\1", module)


def _np_random(seed: int | None = None) -> tuple[Any, int | None]:
    return np.random.RandomState(seed), seed


def _set_level(level: int) -> None:
    gymnasium.logger.min_level = level


GoalEnv = Env
core = sys.modules[__name__]
logger = SimpleNamespace(**vars(gymnasium.logger), set_level=_set_level, setLevel=_set_level)
utils = SimpleNamespace(EzPickle=gymnasium.utils.EzPickle, seeding=SimpleNamespace(np_random=_np_random))
envs = SimpleNamespace(
    register=gymnasium.register,
    registration=SimpleNamespace(register=gymnasium.register),
    registry=SimpleNamespace(all=_all_specs),
    classic_control=SimpleNamespace(rendering=SimpleNamespace(SimpleImageViewer=display.SimpleImageViewer)),
)
wrappers = SimpleNamespace(
    FilterObservation=old_envs.FilterObservation,
    FlattenDictWrapper=old_envs.FlattenDictWrapper,
    FlattenObservation=old_envs.FlattenObservation,
    TimeLimit=old_envs.TimeLimit,
    monitoring=SimpleNamespace(video_recorder=SimpleNamespace(VideoRecorder=display.VideoRecorder)),
)
