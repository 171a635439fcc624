"""The vectorised env that the flags describe."""

from __future__ import annotations

import os
from typing import Dict, Sequence, Tuple

import numpy as np
from typing_extensions import Protocol

from ... import compat, envs
from ...errors import CheckpointError
from ...protocols.gym import Env, Space
from .flags import Flags

# The observations, the rewards, which episodes are over, and each env's extra information.
Steps = Tuple[np.ndarray, np.ndarray, np.ndarray, Sequence[Dict[str, object]]]


class VecEnv(Protocol):
    num_envs: int
    observation_space: Space
    action_space: Space

    def reset(self) -> np.ndarray: ...
    def step(self, actions: np.ndarray) -> Steps: ...
    def render(self) -> None: ...
    def close(self) -> None: ...


def make_env(flags: Flags) -> VecEnv:
    env_types = [flags.env_type] if flags.env_type else _packages_of(flags.env)
    is_atari = "atari" in env_types
    copies = [_make_copy(flags, index, is_atari) for index in range(max(flags.num_env, 1))]
    env: VecEnv = _SerialEnvs(copies, flags.reward_scale)
    if is_atari:
        from baselines.common.vec_env.vec_frame_stack import VecFrameStack

        env = VecFrameStack(env, 4)
    elif "mujoco" in env_types:
        from baselines.common.vec_env.vec_normalize import VecNormalize

        env = VecNormalize(env)
    return env


def _packages_of(env_id: str) -> list[str]:
    """The parts of the name of the module that has the env's class, such as gym, envs and mujoco."""
    for spec in compat.gym.envs.registry.all():
        if spec.id == env_id:
            module = str(spec.entry_point).partition(":")[0]
            return module.split(".")
    return []


def _make_copy(flags: Flags, index: int, is_atari: bool) -> Env:
    from baselines import bench, logger

    if is_atari:  # only then, since it imports OpenCV
        from baselines.common import atari_wrappers

    env: Env
    try:
        name = envs.check(flags.env)
        env = atari_wrappers.make_atari(name) if is_atari else compat.gym.make(name)
    except (CheckpointError, compat.gym.error.Error, ImportError) as error:
        raise CheckpointError(f"cannot make --env={flags.env}: {error}") from error
    env.seed(None if flags.seed is None else flags.seed + index)
    folder = logger.get_dir()
    log_file = os.path.join(folder, f"0.{index}") if folder else None
    env = bench.Monitor(env, log_file, allow_early_resets=True)
    if is_atari:
        env = atari_wrappers.wrap_deepmind(env)
    return env


class _SerialEnvs:
    """Copies of an env, stepped in turn. Unlike 0.1.5's DummyVecEnv, it clips actions, scales rewards and renders."""

    def __init__(self, envs: list[Env], reward_scale: float) -> None:
        self.envs = envs
        self.num_envs = len(envs)
        self.observation_space = envs[0].observation_space
        self.action_space = envs[0].action_space
        self._reward_scale = reward_scale

    def reset(self) -> np.ndarray:
        return np.stack([env.reset() for env in self.envs])

    def step_async(self, actions: np.ndarray) -> None:
        space = self.action_space
        if hasattr(space, "low") and hasattr(space, "high"):
            actions = np.clip(actions, space.low, space.high)
        self._actions = actions

    def step_wait(self) -> Steps:
        observations, rewards, dones, infos = [], [], [], []
        for env, action in zip(self.envs, self._actions):
            observation, reward, done, info = env.step(action)
            observations.append(env.reset() if done else observation)
            rewards.append(reward)
            dones.append(done)
            infos.append(info)
        return np.stack(observations), np.ravel(rewards) * self._reward_scale, np.array(dones), infos

    def step(self, actions: np.ndarray) -> Steps:
        self.step_async(actions)
        return self.step_wait()

    def render(self) -> None:
        self.envs[0].render()

    def close(self) -> None:
        """Stay open: ``learn`` calls this, and the env is still wanted to play and to evaluate."""
