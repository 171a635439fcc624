"""RLlib's new API stack, in which a policy is an RLModule and an observation filter belongs to an agent."""

from __future__ import annotations

import contextlib
import queue
from typing import Mapping

import numpy as np

from ...checkpoint import Checkpoint
from ...errors import warn
from ...formats.rllib import settings
from ...formats.rllib.observation_filter import agent_scopes
from ...protocols.ray import AgentID, Algorithm, ConnectorPipeline, Learner, MeanStdFilter, Runner, Weights
from . import filters, migration
from .algorithm import AlgorithmAdapter
from .module import settings_of

_TRIAL_EPISODES = 64  # a policy_mapping_fn may give another answer in each episode


class NewStackAdapter(AlgorithmAdapter):
    def __init__(self, algorithm: Algorithm, policy: str | None) -> None:
        first_answer, *_ = algorithm.learner_group.foreach_learner(lambda learner: list(learner.module.keys()))
        super().__init__(algorithm, first_answer.get(), policy)
        local_runner = algorithm.env_runner
        self._pipeline = algorithm.env_to_module_connector if local_runner is None else local_runner._env_to_module

    def translated(self, weights: Checkpoint) -> Checkpoint:
        return migration.in_layout_of(self, weights)

    def _get_weights(self) -> Weights:
        # From the learner, as the runners' copies lack what only training needs, such as the critic.
        return self._algorithm.learner_group.get_weights([self._policy_id])[self._policy_id]

    def _settings(self) -> settings.Settings:
        algorithm, pipeline, policy_id = self._algorithm, self._pipeline, self._policy_id
        first_answer, *_ = algorithm.learner_group.foreach_learner(lambda each: settings_of(each.module[policy_id]))
        found = {**first_answer.get(), **settings.of_algorithm(type(algorithm), algorithm.config)}
        if pipeline is not None:
            found.update(settings.of_pipeline(pipeline.input_observation_space, pipeline.connectors))
        return found

    def _filters(self) -> dict[str, MeanStdFilter]:
        by_agent = filters.of_pipeline(self._pipeline)
        return {scope: by_agent[agent] for agent, scope in self._agent_scopes().items()}

    def _set_everywhere(self, weights: Weights, statistics: Mapping[str, np.ndarray]) -> None:
        policy_id, scopes = self._policy_id, self._scopes_to_load() if statistics else {}

        def set_runner(runner: Runner) -> None:
            runner.set_state({"rl_module": {policy_id: weights}})  # with no sequence number, this is never skipped
            _set_pipeline(runner._env_to_module, scopes, statistics)

        self._set_learner(weights)
        self._outdate_broadcasts()
        self._on_each_runner(set_runner)
        _set_pipeline(self._algorithm.env_to_module_connector, scopes, statistics)

    def _outdate_broadcasts(self) -> None:
        """APPO and IMPALA send weights on with a delay, so some from before the load are still on their way.

        A runner takes only weights with a higher sequence number than its own, so it gets one that none of those has.
        """
        answers = self._algorithm.learner_group.foreach_learner(_drop_pending_broadcast)
        number = max(answer.get() for answer in answers)

        def set_number(runner: Runner) -> None:
            runner._weights_seq_no = number

        if number and self._algorithm.env_runner_group is not None:
            self._algorithm.env_runner_group.foreach_env_runner(set_number)

    def _scopes_to_load(self) -> dict[AgentID, str]:
        """The other policies' agents must keep filters that suit them, above all while those policies learn."""
        scopes = self._agent_scopes()
        if len(self._policy_ids) == 1:
            return scopes
        by_agent = filters.of_pipeline(self._pipeline)
        others = [policy for policy in self._policy_ids if policy != self._policy_id]
        learning = {policy for policy in others if self._is_trained(policy)}

        to_load, shared = {}, []
        for agent, scope in scopes.items():
            acting = self._policies_of(agent)
            if len(scopes) > 1 and self._policy_id not in acting:
                continue
            if self._policy_id in acting and acting & learning and filters.has_statistics(by_agent[agent]):
                shared.append(agent)
            else:
                to_load[agent] = scope
        if shared:
            warn(
                f"the observation filters of the agents {shared} are not loaded, as a policy in training shares them "
                f"with {self._policy_id!r}; give each policy agents of its own to keep their filters apart"
            )
        return to_load

    def _is_trained(self, policy: str) -> bool:
        trained = self._algorithm.config.policies_to_train
        if callable(trained):
            try:
                return trained(policy, None)
            except Exception:  # it needs a real batch
                return True
        return trained is None or policy in trained

    def _agent_scopes(self) -> dict[AgentID, str]:
        """The agents whose filters are saved with this policy, and the scope of each."""
        return agent_scopes(filters.of_pipeline(self._pipeline), self._policy_id, self._policy_ids)

    def _policies_of(self, agent: AgentID) -> set[str]:
        """Only the user's policy_mapping_fn knows which may act for an agent, so ask it about some empty episodes."""
        from ray.rllib.env.multi_agent_episode import MultiAgentEpisode

        policies = set()
        for number in range(_TRIAL_EPISODES):
            try:
                policies.add(self._algorithm.config.policy_mapping_fn(agent, MultiAgentEpisode(f"{number:032x}")))
            except Exception:  # it needs a real episode, so any answer is possible
                return set(self._policy_ids)
        return policies


def _drop_pending_broadcast(learner: Learner) -> int:
    """Runs in the learner's process. Returns a new sequence number, or 0 if this learner sends weights at once."""
    if not hasattr(learner, "_learner_state_queue"):
        return 0
    with contextlib.suppress(queue.Empty):
        learner._learner_state_queue.get_nowait()
    learner._learner_state = None
    learner._weights_seq_no += 1
    return learner._weights_seq_no


def _set_pipeline(
    pipeline: ConnectorPipeline | None, scopes: Mapping[AgentID, str], statistics: Mapping[str, np.ndarray]
) -> None:
    by_agent = filters.of_pipeline(pipeline)
    by_scope = {scope: by_agent[agent] for agent, scope in scopes.items() if agent in by_agent}
    filters.set_statistics(by_scope, statistics)
