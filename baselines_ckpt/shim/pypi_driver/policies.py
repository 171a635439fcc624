"""The policy class that suits the flags and the env."""

from __future__ import annotations

import importlib
from typing import NamedTuple

import numpy as np
from typing_extensions import Protocol

from ... import compat
from ...protocols.tensorflow import Session, Tensor
from .envs import VecEnv
from .flags import Flags, needs_master

_IMAGE_POLICIES = {"cnn": "CnnPolicy", "cnn_lstm": "LstmPolicy", "cnn_lnlstm": "LnLstmPolicy"}


class _Box(Protocol):
    shape: tuple[int, ...]


class _Discrete(Protocol):
    n: int


class Choice(NamedTuple):
    family: str  # mlp or cnn
    policy_class: type


def choose(flags: Flags, env: VecEnv) -> Choice:
    box, discrete = compat.gym.spaces.Box, compat.gym.spaces.Discrete
    observations, actions = env.observation_space, env.action_space
    rank = len(observations.shape) if isinstance(observations, box) else None
    network = flags.network or ("cnn" if rank == 3 else "mlp")

    sees_images = rank == 3 and getattr(observations, "dtype", None) == np.uint8
    if network in _IMAGE_POLICIES and sees_images and isinstance(actions, discrete):
        return Choice("cnn", _stock_policy(flags.alg, _IMAGE_POLICIES[network]))
    if flags.alg == "ppo2" and network == "mlp" and rank == 1:
        if isinstance(actions, discrete):
            return Choice("mlp", DiscreteMlpPolicy)
        if isinstance(actions, box) and len(actions.shape) == 1:
            return Choice("mlp", _stock_policy("ppo2", "MlpPolicy"))
    raise needs_master(f"--alg={flags.alg} with --network={network} on {flags.env}")


def _stock_policy(algorithm: str, name: str) -> type:
    policy_class: type = getattr(importlib.import_module(f"baselines.{algorithm}.policies"), name)
    return policy_class


class DiscreteMlpPolicy:
    """Two hidden layers each for the logits and the value. 0.1.5's MlpPolicy has only continuous actions."""

    initial_state = None

    def __init__(
        self, sess: Session, ob_space: _Box, ac_space: _Discrete, nbatch: int, nsteps: int, reuse: bool = False
    ) -> None:
        from baselines.a2c.utils import fc
        from baselines.common.distributions import make_pdtype

        tf = compat.tf
        self._session = sess
        self.X = tf.placeholder(tf.float32, (nbatch, *ob_space.shape), name="Ob")
        with tf.variable_scope("model", reuse=reuse):
            self.pi = fc(_hidden_layers(self.X, "pi"), "pi", int(ac_space.n), init_scale=0.01)
            self.vf = fc(_hidden_layers(self.X, "vf"), "vf", 1, init_scale=1.0)[:, 0]
        self.pdtype = make_pdtype(ac_space)
        self.pd = self.pdtype.pdfromflat(self.pi)
        self.a0 = self.pd.sample()
        self._neglogp = self.pd.neglogp(self.a0)

    def step(
        self, observations: np.ndarray, *_state: object, **_named_state: object
    ) -> tuple[np.ndarray, np.ndarray, None, np.ndarray]:
        actions, values, neglogps = self._session.run([self.a0, self.vf, self._neglogp], {self.X: observations})
        return actions, values, None, neglogps

    def value(self, observations: np.ndarray, *_state: object, **_named_state: object) -> np.ndarray:
        values: np.ndarray = self._session.run(self.vf, {self.X: observations})
        return values


def _hidden_layers(inputs: Tensor, name: str) -> Tensor:
    from baselines.a2c.utils import fc

    hidden = inputs
    for layer in (1, 2):
        hidden = compat.tf.tanh(fc(hidden, f"{name}_fc{layer}", 64, init_scale=np.sqrt(2)))
    return hidden
