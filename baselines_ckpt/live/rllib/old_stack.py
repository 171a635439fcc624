"""RLlib's old API stack, in which each rollout worker holds a Policy object for each policy."""

from __future__ import annotations

import functools
from typing import Mapping

import numpy as np

from ...formats.rllib import settings
from ...protocols.ray import Algorithm, MeanStdFilter, Policy, Runner, Weights
from ...protocols.torch import Module
from . import filters
from .algorithm import AlgorithmAdapter
from .policy import PolicyAdapter


class LonePolicyAdapter(PolicyAdapter):
    """A Policy without its algorithm."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def _get_weights(self) -> Weights:
        return self._policy.get_weights()

    def _settings(self) -> settings.Settings:
        return _settings_of(self._policy)

    def _filters(self) -> dict[str, MeanStdFilter]:
        return filters.of_policy(self._policy)

    def _set_everywhere(self, weights: Weights, statistics: Mapping[str, np.ndarray]) -> None:
        _set_policy(self._policy, weights, statistics)


class OldStackAdapter(AlgorithmAdapter):
    def __init__(self, algorithm: Algorithm, policy: str | None) -> None:
        self._worker = getattr(algorithm, "env_runner", None) or algorithm.workers.local_worker()
        super().__init__(algorithm, list(self._worker.policy_map.keys()), policy)

    def _get_weights(self) -> Weights:
        return self._worker.policy_map[self._policy_id].get_weights()

    def _settings(self) -> settings.Settings:
        return _settings_of(self._worker.policy_map[self._policy_id])

    def _filters(self) -> dict[str, MeanStdFilter]:
        policy = self._worker.policy_map[self._policy_id]
        return filters.of_policy(policy) or filters.of_worker(self._worker, self._policy_id)

    def _set_everywhere(self, weights: Weights, statistics: Mapping[str, np.ndarray]) -> None:
        self._set_learner(weights)  # Ray 2.6's PPO has one
        self._on_each_runner(functools.partial(_set_worker, self._policy_id, weights, statistics))


def _settings_of(policy: Policy) -> settings.Settings:
    return settings.of_policy(type(policy), policy.observation_space, policy.action_space, policy.config)


def _set_worker(policy_id: str, weights: Weights, statistics: Mapping[str, np.ndarray], worker: Runner) -> None:
    """Runs in the worker's process."""
    if policy_id in worker.policy_map:
        _set_policy(worker.policy_map[policy_id], weights, statistics)
        filters.set_statistics(filters.of_worker(worker, policy_id), statistics)


def _set_policy(policy: Policy, weights: Weights, statistics: Mapping[str, np.ndarray]) -> None:
    policy.set_weights(weights)
    # Target networks are no part of a torch policy's weights, and set_weights moves them by only one step of tau.
    target_models: Mapping[Module, Module] = getattr(policy, "target_models", {})
    for model, target in target_models.items():
        target.load_state_dict(model.state_dict())
    filters.set_statistics(filters.of_policy(policy), statistics)
