"""What several of Baselines' algorithms have in common. What only one has is in that algorithm's module."""

from __future__ import annotations

from typing_extensions import Protocol

from .gym import Space
from .tensorflow import Session, Tensor


class Env(Protocol):
    observation_space: Space
    action_space: Space


class VecEnv(Env, Protocol):
    num_envs: int


class Policy(Protocol):
    """``PolicyWithValue``. Only a recurrent one has ``S`` and ``M``."""

    sess: Session
    X: Tensor
    S: Tensor
    M: Tensor
    action: Tensor
    pi: Tensor
    vf: Tensor
    state: Tensor


class ActorCritic(Protocol):
    """The model of ppo2, which has ``act_model``, or of a2c, acer or acktr, which have ``step_model``."""

    act_model: Policy
    step_model: Policy
