"""What an Algorithm is like on both API stacks: several policies, a learner, and groups of runners."""

from __future__ import annotations

from typing import Callable, Collection

from ...formats.rllib import choose
from ...protocols.ray import Algorithm, Runner, RunnerGroup, Weights
from .policy import PolicyAdapter


class AlgorithmAdapter(PolicyAdapter):
    """The chosen one of an algorithm's policies."""

    def __init__(self, algorithm: Algorithm, policy_ids: Collection[str], policy: str | None) -> None:
        self._algorithm = algorithm
        self._policy_ids = policy_ids
        self._policy_id = choose(policy_ids, policy)

    def metadata(self) -> dict[str, object]:
        return {
            "algorithm": type(self._algorithm).__name__,
            "policy": self._policy_id,
            "step": self._algorithm.iteration,
        }

    def _set_learner(self, weights: Weights) -> None:
        if self._algorithm.learner_group is not None:
            self._algorithm.learner_group.set_weights({self._policy_id: weights})

    def _on_each_runner(self, function: Callable[[Runner], None]) -> None:
        """Ray pickles the function for remote runners, so it must not refer to this adapter."""
        for group in self._runner_groups():
            if hasattr(group, "foreach_env_runner"):
                group.foreach_env_runner(function)
            else:
                group.foreach_worker(function)

    def _runner_groups(self) -> list[RunnerGroup]:
        algorithm = self._algorithm
        training = algorithm.env_runner_group if hasattr(algorithm, "env_runner_group") else algorithm.workers
        if hasattr(algorithm, "eval_env_runner_group"):
            evaluation = algorithm.eval_env_runner_group
        else:
            evaluation = algorithm.evaluation_workers
        return [group for group in (training, evaluation) if group is not None]
