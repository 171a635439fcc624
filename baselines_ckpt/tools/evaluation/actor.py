"""A policy that acts in one env, run by onnxruntime."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
from typing_extensions import Protocol

from ... import spaces
from ...errors import CheckpointError, require, warn
from ...exporters import onnx_backend
from ...network.policy import sampling
from ...network.policy.operations import Policy
from ...protocols.gym import Space


class _Session(Protocol):
    def run(self, output_names: Sequence[str], input_feed: dict[str, np.ndarray]) -> list[np.ndarray]: ...


class Actor:
    """Turns an observation into an action that the env accepts, and keeps a recurrent policy's state."""

    def __init__(self, policy: Policy, action_space: Space, sample: bool, seed: int | None) -> None:
        self._policy = policy
        self._session = _start_session(policy)
        self._inputs = policy.observation_inputs
        self._takes_dict = bool(policy.network.observation.parts)
        self._space = spaces.describe(action_space)
        self._action_shape = action_space.shape or ()
        self._generator = _generator(seed) if sample else None

        self._outputs = ["action"]
        if sample:
            distribution = [port.name for port in policy.outputs if port.name in ("logits", "mean", "logstd")]
            if not distribution:
                warn("this policy has no distribution to sample from, so it takes its best action")
            self._outputs += distribution
        self._feed: dict[str, np.ndarray] = {}
        if policy.state_size:
            self._outputs.append("next_state")
            self._feed["mask"] = np.zeros(1, np.float32)  # `forget` clears the state itself
        self.forget()

    def forget(self) -> None:
        """Start afresh, as at the beginning of an episode."""
        if self._policy.state_size:
            self._feed["state"] = np.zeros((1, self._policy.state_size), np.float32)

    def act(self, observation: Any) -> int | np.ndarray:
        for port in self._inputs:
            value = observation[port.name] if self._takes_dict else observation
            try:
                self._feed[port.name] = np.asarray(value, port.dtype).reshape(1, *port.shape)
            except (TypeError, ValueError) as error:
                raise CheckpointError(
                    f"the env gave an observation that does not have the shape {list(port.shape)} of its space: {error}"
                ) from error
        outputs = dict(zip(self._outputs, self._session.run(self._outputs, self._feed)))
        if self._policy.state_size:
            self._feed["state"] = outputs["next_state"]
        if self._generator is None:
            return self._for_env(outputs["action"][0])
        return self._for_env(sampling.sample(self._policy, outputs, self._generator)[0])

    def _for_env(self, action: np.ndarray) -> int | np.ndarray:
        if isinstance(self._space, spaces.Discrete):
            return int(action)
        action = action.reshape(self._action_shape)
        if not isinstance(self._space, spaces.Box):
            return action
        if np.isnan(action).any():
            raise CheckpointError("the policy's action is NaN; its weights have diverged, or the observation holds NaN")
        return action.clip(self._space.low, self._space.high).astype(self._space.low.dtype, copy=False)


def _start_session(policy: Policy) -> _Session:
    require("onnx", extra="evaluate", purpose="playing a policy")
    onnxruntime = require("onnxruntime", extra="evaluate", purpose="playing a policy")
    options = onnxruntime.SessionOptions()
    # One observation is too little work to share, and idle threads would spin while the env steps.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # errors only
    model = onnx_backend.serialise(policy)
    session: _Session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return session


def _generator(seed: int | None) -> np.random.Generator:
    """Gymnasium seeds its envs with ``default_rng(seed)``, and the actions must not repeat their numbers."""
    return np.random.default_rng(None if seed is None else [seed, 1])
