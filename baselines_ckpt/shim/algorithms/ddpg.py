"""ddpg. An epoch is a number of cycles, and a cycle collects some steps and then trains."""

from __future__ import annotations

from typing import Any, Iterator

import numpy as np
from typing_extensions import Protocol

from ...protocols.tensorflow import Session, Tensor
from ...training.replay import Buffer, Row
from .. import loop_state
from ..loops import Loop, Skip
from ..views import View
from .base import Algorithm

_COLUMNS = ("observations0", "actions", "rewards", "observations1", "terminals1")


class _Memory(Protocol):
    nb_entries: int

    def append(self, *transition: np.ndarray) -> None: ...


class _Agent(Protocol):
    sess: Session
    obs0: Tensor
    actor_tf: Tensor
    critic_with_actor_tf: Tensor
    memory: _Memory

    def reset(self) -> None: ...


class Ddpg(Algorithm):
    name = "ddpg"
    module = "ddpg.ddpg"
    scopes = ("target_actor",)
    builds_model = "ddpg.ddpg_learner:DDPG.initialize"
    pause = "ddpg.ddpg_learner:DDPG.step"
    takes_load_path = False
    loads_when_built = True
    network_arguments = ("network", "normalize_observations", "normalize_returns")
    state_paths = (
        "episodes",
        "epoch_episodes",
        "episode_rewards_history",
        "eval_episode_rewards_history",
        "agent.param_noise.current_stddev",
        *loop_state.of_mpi_adam("agent.actor_optimizer", "agent.critic_optimizer"),
    )
    clock = "start_time"

    @staticmethod
    def view(model: _Agent) -> View:
        action, value = model.actor_tf, model.critic_with_actor_tf
        return View(model.sess, {"observation": model.obs0, "action": action, "head": action, "value": value})

    def is_between_updates(self, keywords: dict[str, Any]) -> bool:
        """The agent acts at every step, and without noise when it is evaluated."""
        starts_a_cycle = self.env_calls % self.arguments["nb_rollout_steps"] == 0
        return bool(starts_a_cycle and keywords.get("apply_noise", True))

    def steps(self, loop: Loop) -> int:
        return self.first_step + self.env_calls

    def skips(self, loop: Loop) -> list[Skip]:
        cycles = self.arguments["nb_epoch_cycles"]
        epochs_done, cycles_done = divmod(self.passes_done(self.arguments["nb_rollout_steps"]), cycles)
        return [Skip(range(loop["nb_epochs"]), epochs_done), Skip(range(cycles), cycles_done)]

    def replay_buffer(self, loop: Loop) -> Buffer:
        memory: _Memory = loop["agent.memory"]

        def rows() -> Iterator[Row]:
            for position in range(memory.nb_entries):
                yield {name: getattr(memory, name)[position] for name in _COLUMNS}

        def add(row: Row) -> None:
            memory.append(*(row[name] for name in _COLUMNS))

        layout = [self.env.observation_space.shape, self.env.action_space.shape]
        return Buffer(rows, add, layout, observations=("observations0", "observations1"))

    def resumed(self, loop: Loop) -> None:
        loop["t"] = self.first_step
        agent: _Agent = loop["agent"]
        agent.reset()  # draws the parameter noise again, now at its restored scale
