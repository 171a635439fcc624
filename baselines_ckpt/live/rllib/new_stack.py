"""RLlib's new API stack, in which a policy is an RLModule and an observation filter belongs to an agent."""

from __future__ import annotations

import functools
from typing import Mapping

import numpy as np

from ...formats.rllib import settings
from ...formats.rllib.observation_filter import agent_scopes
from ...protocols.ray import AgentID, ConnectorPipeline, EnvRunner, Learner, MeanStdFilter, NewStackAlgorithm, Weights
from . import filters, module
from .algorithm import AlgorithmAdapter

_TRIAL_EPISODES = 64  # a policy_mapping_fn may give another answer in each episode


class NewStackAdapter(AlgorithmAdapter[EnvRunner]):
    _algorithm: NewStackAlgorithm

    def __init__(self, algorithm: NewStackAlgorithm, policy: str | None) -> None:
        first_answer, *_ = algorithm.learner_group.foreach_learner(lambda learner: list(learner.module.keys()))
        super().__init__(algorithm, first_answer.get(), policy)
        local_runner = algorithm.env_runner
        self._pipeline = algorithm.env_to_module_connector if local_runner is None else local_runner._env_to_module

    def _get_weights(self) -> Weights:
        # From the learner, as the runners' copies lack what only training needs, such as the critic.
        return self._algorithm.learner_group.get_weights([self._policy_id])[self._policy_id]

    def _settings(self) -> settings.Settings:
        algorithm, pipeline = self._algorithm, self._pipeline
        first_answer, *_ = algorithm.learner_group.foreach_learner(functools.partial(_module_settings, self._policy_id))
        found = {**first_answer.get(), **settings.of_algorithm(type(algorithm), algorithm.config)}
        if pipeline is not None:
            found.update(settings.of_pipeline(pipeline.input_observation_space, pipeline.connectors))
        return found

    def _filters(self) -> dict[str, MeanStdFilter]:
        by_agent = filters.of_pipeline(self._pipeline)
        return {scope: by_agent[agent] for agent, scope in self._agent_scopes().items()}

    def _set_everywhere(self, weights: Weights, statistics: Mapping[str, np.ndarray]) -> None:
        scopes = self._agent_scopes() if statistics else {}
        if len(scopes) > 1 and len(self._policy_ids) > 1:
            # The other agents' filters must go on suiting their own policies.
            scopes = {agent: scope for agent, scope in scopes.items() if self._may_act_for(agent)}
        self._set_learner(weights)
        self._on_each_runner(functools.partial(_set_runner, self._policy_id, weights, scopes, statistics))
        _set_pipeline(self._algorithm.env_to_module_connector, scopes, statistics)

    def _agent_scopes(self) -> dict[AgentID, str]:
        """The agents whose filters are saved with this policy, and the scope of each."""
        return agent_scopes(filters.of_pipeline(self._pipeline), self._policy_id, self._policy_ids)

    def _may_act_for(self, agent: AgentID) -> bool:
        """Only the user's policy_mapping_fn knows, so ask it about some empty episodes."""
        from ray.rllib.env.multi_agent_episode import MultiAgentEpisode

        for number in range(_TRIAL_EPISODES):
            try:
                episode = MultiAgentEpisode(f"{number:032x}")
                if self._algorithm.config.policy_mapping_fn(agent, episode) == self._policy_id:
                    return True
            except Exception:  # it needs a real episode, so any answer is possible
                return True
        return False


def _module_settings(policy_id: str, learner: Learner) -> settings.Settings:
    """Runs in the learner's process."""
    return module.settings_of(learner.module[policy_id])


def _set_runner(
    policy_id: str,
    weights: Weights,
    scopes: Mapping[AgentID, str],
    statistics: Mapping[str, np.ndarray],
    runner: EnvRunner,
) -> None:
    """Runs in the runner's process."""
    runner.set_state({"rl_module": {policy_id: weights}})  # with no sequence number, this is never skipped
    _set_pipeline(runner._env_to_module, scopes, statistics)


def _set_pipeline(
    pipeline: ConnectorPipeline | None, scopes: Mapping[AgentID, str], statistics: Mapping[str, np.ndarray]
) -> None:
    by_agent = filters.of_pipeline(pipeline)
    by_scope = {scope: by_agent[agent] for agent, scope in scopes.items() if agent in by_agent}
    filters.set_statistics(by_scope, statistics)
