"""Make 0.1.5's ``DummyVecEnv`` act as every other vectorised env does.

It never resets an env that is done, so ppo2 crashes at the end of the first episode. It also hands out its own
buffers, which the next step overwrites, and puts the observations in a list of one.
"""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
from typing_extensions import Protocol

from ...protocols.gym import Env
from ..patching import PYPI, wrap


class _DummyVecEnv(Protocol):
    envs: list[Env]
    observation_space: object
    buf_obs: list[np.ndarray]


def install() -> None:
    wrap("common.vec_env.dummy_vec_env:DummyVecEnv.reset", _reset, PYPI)
    wrap("common.vec_env.dummy_vec_env:DummyVecEnv.step_wait", _step_wait, PYPI)


def _is_faulty(envs: _DummyVecEnv) -> bool:
    """Commits before and after the release, which we also take for 0.1.5, have other buffers or none."""
    return isinstance(getattr(envs, "buf_obs", None), list)


def _reset(stock: Callable[..., object], envs: _DummyVecEnv) -> object:
    observations = stock(envs)
    return _observations(envs) if _is_faulty(envs) else observations


def _step_wait(stock: Callable[..., tuple[Any, ...]], envs: _DummyVecEnv) -> tuple[Any, ...]:
    if not _is_faulty(envs):
        return stock(envs)
    _, rewards, dones, infos = stock(envs)
    for index in np.flatnonzero(dones):
        observation = envs.envs[index].reset()
        parts = observation if _has_parts(envs) else [observation]
        for buffer, part in zip(envs.buf_obs, parts):
            buffer[index] = part
    return _observations(envs), rewards.copy(), dones.copy(), list(infos)


def _has_parts(envs: _DummyVecEnv) -> bool:
    return hasattr(envs.observation_space, "spaces")


def _observations(envs: _DummyVecEnv) -> object:
    copies = [buffer.copy() for buffer in envs.buf_obs]
    return copies if _has_parts(envs) else copies[0]
