"""ddpg. An epoch is a number of cycles, and a cycle collects some steps and then trains."""

from __future__ import annotations

from typing import Any, Callable, Iterator

import numpy as np
from typing_extensions import Protocol

from ...protocols.tensorflow import Session, Tensor
from ...training.learner import State
from ...training.replay import Buffer, Row
from ..loops import Loop, Skip, loop_state
from .base import Algorithm
from .model_parts import ModelParts

_COLUMNS = ("observations0", "actions", "rewards", "observations1", "terminals1")
#: Despite their names, these lists are never cleared. The logged means and deviations are over the whole run.
_AVERAGED = ("epoch_episode_rewards", "epoch_episode_steps", "epoch_actions", "epoch_qs")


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
    learns = ("ddpg.ddpg:learn", "ddpg.training:train")
    loop_names = ("agent", "obs", "t", "nb_epochs", "nb_epoch_cycles", "nb_rollout_steps")
    scopes = ("target_actor",)
    builds_model = ("ddpg.ddpg_learner:DDPG.initialize", "ddpg.ddpg:DDPG.initialize")
    pauses = ("DDPG.step", "DDPG.pi")
    takes_load_path = False
    total_arguments = ("total_timesteps", "nb_epochs")
    network_arguments = ("network", "actor", "critic", "normalize_observations", "normalize_returns")
    state_paths = (
        "episodes",
        "epoch_episodes",
        "episode_rewards_history",
        "eval_episode_rewards_history",
        "agent.param_noise.current_stddev",
        *loop_state.of_mpi_adam("agent.actor_optimizer", "agent.critic_optimizer"),
    )
    clock = "start_time"

    def __init__(self, learn: Callable[..., object], arguments: dict[str, Any]) -> None:
        super().__init__(learn, arguments)
        self._moments = {name: loop_state.Moments() for name in _AVERAGED}

    @property
    def _epoch(self) -> int:
        return int(self.arguments["nb_epoch_cycles"] * self.arguments["nb_rollout_steps"])

    @property
    def total(self) -> int:
        return super().total * (self._epoch if self.total_argument == "nb_epochs" else 1)

    @property
    def planned_steps(self) -> int:
        return self.total // self._epoch * self._epoch

    def end_at(self, total: int) -> None:
        if self.total_argument == "nb_epochs":
            self.arguments["nb_epochs"] = total // self._epoch
        else:
            self.arguments.update(total_timesteps=total, nb_epochs=None)

    @property
    def loads_when_built(self) -> bool:
        """Before its first epoch ddpg draws its noisy actor from the actor. With no epoch left, the saved one stays."""
        return self.arguments[self.total_argument] is None or self.first_step < self.planned_steps

    @staticmethod
    def parts_of(model: _Agent) -> ModelParts:
        action, value = model.actor_tf, model.critic_with_actor_tf
        return ModelParts(model.sess, {"observation": model.obs0, "action": action, "head": action, "value": value})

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

    def state(self, loop: Loop, ended: bool) -> State:
        state = super().state(loop, ended)
        for name, moments in self._moments.items():
            if name in loop:
                state.values[name] = moments.of(loop[name])
        return state

    def restore(self, loop: Loop, state: State) -> None:
        super().restore(loop, state)
        envs = int(getattr(self.env, "num_envs", 1))
        shapes = {"epoch_actions": (envs, *(self.env.action_space.shape or ())), "epoch_qs": (envs, 1)}
        for name in _AVERAGED:
            if name in loop and name in state.values:
                saved = state.values[name]
                length = min(saved["length"], self.first_step * envs)
                shape = shapes.get(name, ())
                if "rank" in saved:  # until October 2018 an action had no axis for the env, and a return could have one
                    shape = (shape or (1,))[-saved["rank"] :] if saved["rank"] else ()
                loop[name][:0] = loop_state.stand_ins(length, saved["mean"], saved["std"], shape)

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
