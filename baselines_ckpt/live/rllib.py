"""One policy of a running RLlib Algorithm, or a Policy or RLModule by itself, on either API stack.

An algorithm keeps a copy of each policy in its learner, in each env runner and in each evaluation runner. RLlib's own
ways of spreading weights skip a runner whose sequence number is up to date, so a load visits every copy itself.
"""

from __future__ import annotations

import abc
import functools
from typing import Any, Callable, Collection, Mapping

import numpy as np

from ..checkpoint import Checkpoint, plain_name
from ..errors import CheckpointError
from ..formats.rllib import as_checkpoint, choose
from ..formats.rllib_filter import agent_scopes
from . import rllib_filter, torch
from .adapter import Adapter
from .matching import Slot

_TRIAL_EPISODES = 64  # a policy_mapping_fn may give another answer in each episode


def adapt(model: Any, policy: str | None) -> Adapter:
    # By name, as these classes move between modules from release to release.
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if "Algorithm" in kinds:
        new_stack = getattr(model.config, "enable_env_runner_and_connector_v2", False)
        return _NewStack(model, policy) if new_stack else _OldStack(model, policy)
    if "Policy" in kinds:
        return _LonePolicy(model)
    if kinds & {"MultiRLModule", "MultiAgentRLModule"}:
        return adapt(model[choose(model.keys(), policy)], None)
    if "Module" in kinds:
        return torch.adapt(model, None)
    raise CheckpointError(f"cannot save or load a {type(model).__name__}; pass an RLlib Algorithm, Policy or RLModule")


class _PolicyAdapter(Adapter):
    """A policy's weights, in the form that RLlib gets and sets them in, beside its observation filters."""

    default_format = "safetensors"

    def slots(self) -> dict[str, Slot]:
        slots = {name: Slot(array.shape, array.dtype) for name, array in as_checkpoint(self._weights()).items()}
        for name, array in rllib_filter.arrays(self._filters()).items():
            slots[name] = Slot(array.shape, array.dtype, trainable=False, optional=True)
        return slots

    def get(self, policy_only: bool) -> Checkpoint:
        weights = as_checkpoint(self._weights())
        if weights.left_out:
            raise CheckpointError(f"{weights.left_out[0]!r} in the policy's state is no array, so it cannot be kept")
        copies = {name: array.copy() for name, array in weights.items()}  # RLlib's arrays are views of live tensors
        return Checkpoint({**copies, **rllib_filter.arrays(self._filters())}, self._metadata())

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        current = self._weights()
        # Writable, or torch warns. RLlib's setters take the whole state, so a partial load is filled up.
        merged = {name: np.require(values.get(name, old), None, "W") for name, old in as_checkpoint(current).items()}
        weights: Any = list(merged.values())
        if isinstance(current, dict):
            weights = {name: merged.get(plain_name(name), old) for name, old in current.items()}
        self._spread(weights, {name: array for name, array in values.items() if name not in merged})

    def _metadata(self) -> dict[str, Any]:
        return {}

    @abc.abstractmethod
    def _weights(self) -> Any: ...

    @abc.abstractmethod
    def _filters(self) -> dict[str, Any]:
        """The MeanStdFilter of each scope."""

    @abc.abstractmethod
    def _spread(self, weights: Any, statistics: Mapping[str, np.ndarray]) -> None: ...


class _LonePolicy(_PolicyAdapter):
    def __init__(self, policy: Any) -> None:
        self._policy = policy

    def _weights(self) -> Any:
        return self._policy.get_weights()

    def _filters(self) -> dict[str, Any]:
        return rllib_filter.of_policy(self._policy)

    def _spread(self, weights: Any, statistics: Mapping[str, np.ndarray]) -> None:
        _set_policy(self._policy, weights, statistics)


class _AlgorithmAdapter(_PolicyAdapter):
    def __init__(self, algorithm: Any, ids: Collection[str], policy: str | None) -> None:
        self._algorithm, self._ids, self._id = algorithm, ids, choose(ids, policy)

    def _metadata(self) -> dict[str, Any]:
        return {"algorithm": type(self._algorithm).__name__, "policy": self._id, "step": self._algorithm.iteration}

    def _visit(self, weights: Any, set_runner: Callable[[Any], None]) -> None:
        if self._algorithm.learner_group is not None:
            self._algorithm.learner_group.set_weights({self._id: weights})
        for group in _runner_groups(self._algorithm):
            _first_attribute(group, "foreach_env_runner", "foreach_worker")(set_runner)


class _OldStack(_AlgorithmAdapter):
    def __init__(self, algorithm: Any, policy: str | None) -> None:
        self._worker = algorithm.env_runner if hasattr(algorithm, "env_runner") else algorithm.workers.local_worker()
        super().__init__(algorithm, list(self._worker.policy_map.keys()), policy)

    def _weights(self) -> Any:
        return self._worker.policy_map[self._id].get_weights()

    def _filters(self) -> dict[str, Any]:
        policy = self._worker.policy_map[self._id]
        return rllib_filter.of_policy(policy) or rllib_filter.of_worker(self._worker, self._id)

    def _spread(self, weights: Any, statistics: Mapping[str, np.ndarray]) -> None:
        self._visit(weights, functools.partial(_set_worker, self._id, weights, statistics))


class _NewStack(_AlgorithmAdapter):
    def __init__(self, algorithm: Any, policy: str | None) -> None:
        ids = next(iter(algorithm.learner_group.foreach_learner(lambda learner: list(learner.module.keys())))).get()
        super().__init__(algorithm, ids, policy)
        runner = algorithm.env_runner
        self._pipeline = algorithm.env_to_module_connector if runner is None else runner._env_to_module

    def _weights(self) -> Any:
        # The runners' copies lack what only training needs, such as the critic.
        return self._algorithm.learner_group.get_weights([self._id])[self._id]

    def _filters(self) -> dict[str, Any]:
        by_agent = rllib_filter.of_pipeline(self._pipeline)
        return {scope: by_agent[agent] for agent, scope in self._scopes().items()}

    def _scopes(self) -> dict[Any, str]:
        return agent_scopes(rllib_filter.of_pipeline(self._pipeline), self._id, self._ids)

    def _spread(self, weights: Any, statistics: Mapping[str, np.ndarray]) -> None:
        scopes = self._scopes() if statistics else {}
        if len(scopes) > 1 and len(self._ids) > 1:  # the other agents' filters must go on suiting their own policies
            scopes = {agent: scope for agent, scope in scopes.items() if self._acts_for(agent)}
        self._visit(weights, functools.partial(_set_runner, self._id, weights, scopes, statistics))
        _set_pipeline(self._algorithm.env_to_module_connector, scopes, statistics)

    def _acts_for(self, agent: Any) -> bool:
        from ray.rllib.env.multi_agent_episode import MultiAgentEpisode

        mapping = self._algorithm.config.policy_mapping_fn
        try:
            return any(
                mapping(agent, MultiAgentEpisode(f"{number:032x}")) == self._id for number in range(_TRIAL_EPISODES)
            )
        except Exception:  # it needs a real episode, so any answer is possible
            return True


def _first_attribute(holder: Any, new: str, old: str) -> Any:
    return getattr(holder, new if hasattr(holder, new) else old)


def _runner_groups(algorithm: Any) -> list[Any]:
    names = [("env_runner_group", "workers"), ("eval_env_runner_group", "evaluation_workers")]
    groups = (_first_attribute(algorithm, *pair) for pair in names)
    return [group for group in groups if group is not None]


# These run wherever the runner does.


def _set_policy(policy: Any, weights: Any, statistics: Mapping[str, np.ndarray]) -> None:
    policy.set_weights(weights)
    # Target networks are no part of a torch policy's weights, and set_weights moves them by only one step of tau.
    for model, target in getattr(policy, "target_models", {}).items():
        target.load_state_dict(model.state_dict())
    rllib_filter.assign(rllib_filter.of_policy(policy), statistics)


def _set_worker(policy: str, weights: Any, statistics: Mapping[str, np.ndarray], worker: Any) -> None:
    if policy in worker.policy_map:
        _set_policy(worker.policy_map[policy], weights, statistics)
        rllib_filter.assign(rllib_filter.of_worker(worker, policy), statistics)


def _set_runner(
    policy: str, weights: Any, scopes: Mapping[Any, str], statistics: Mapping[str, np.ndarray], runner: Any
) -> None:
    runner.set_state({"rl_module": {policy: weights}})  # with no sequence number, this is never skipped
    _set_pipeline(runner._env_to_module, scopes, statistics)


def _set_pipeline(pipeline: Any, scopes: Mapping[Any, str], statistics: Mapping[str, np.ndarray]) -> None:
    by_agent = rllib_filter.of_pipeline(pipeline)
    rllib_filter.assign({scopes[agent]: by_agent[agent] for agent in scopes if agent in by_agent}, statistics)
