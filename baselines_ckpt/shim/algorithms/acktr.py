"""acktr. It shares a2c's Runner and Scheduler, and trains in threads."""

from __future__ import annotations

import os
import sys
from typing import Any, Callable

from typing_extensions import Protocol

from ...protocols.tensorflow import Session
from ...training import ranks
from ..loops import Loop
from .a2c import A2c
from .base import Algorithm


class _Coordinator(Protocol):
    def request_stop(self) -> None: ...


class _QueueRunner(Protocol):
    create_threads: Callable[..., object]


class _Model(Protocol):
    q_runner: _QueueRunner | None

    def save(self, path: str) -> str: ...


class Acktr(A2c):
    name = "acktr"
    learns = ("acktr.acktr:learn", "acktr.acktr_disc:learn")
    builds_model = ("acktr.acktr:Model.__init__", "acktr.acktr_disc:Model.__init__")

    def adapt_arguments(self, save_path: str | None) -> None:
        # With an interval, stock's learn dies pickling its model's maker. So those saves are made here.
        self._interval = self.arguments.get("save_interval")
        if self._interval:
            self.arguments["save_interval"] = None

    def model_is_built(self, model: _Model) -> None:
        """acktr stops its threads only if it runs to the end, and Python would wait for them."""
        if model.q_runner is None:
            return
        create_threads = model.q_runner.create_threads

        def create_stoppable_threads(session: Session, coord: _Coordinator, **options: Any) -> object:
            self.on_leaving.callback(coord.request_stop)
            return create_threads(session, coord, **options)

        model.q_runner.create_threads = create_stoppable_threads

    def between_updates(self, model: _Model) -> None:
        if not self._interval or not self.env_calls:
            return
        update = self.steps_by_env // self.batch
        folder = sys.modules["baselines.logger"].get_dir()
        if (update == 1 or update % self._interval == 0) and folder and ranks.is_root():
            path = os.path.join(folder, f"checkpoint{update:05d}")
            print("Saving to", path)
            model.save(path)


class ContinuousAcktr(Algorithm):
    """Until September 2018 continuous actions had a loop of their own, for networks that the script builds."""

    name = "acktr"
    learns = ("acktr.acktr_cont:learn",)
    loop_names = ("rollout", "paths", "timesteps_so_far", "coord")
    pauses = ("rollout",)
    total_arguments = ("num_timesteps",)
    network_arguments = ("policy", "vf")
    state_paths = ("i", "obfilter.rs._n", "obfilter.rs._M", "obfilter.rs._S")

    def adapt_arguments(self, save_path: str | None) -> None:
        """It asks for the time limit by a name that gym 0.15 has dropped."""
        spec = getattr(self.env, "spec", None)
        if spec is not None and not hasattr(spec, "timestep_limit"):
            spec.timestep_limit = spec.max_episode_steps

    def is_between_updates(self, keywords: dict[str, Any]) -> bool:
        loop = Loop.among_callers(self.module, "learn")
        return loop is not None and not loop["paths"]

    def loop_begins(self, loop: Loop) -> None:
        self.on_leaving.callback(loop["coord"].request_stop)

    def resumed(self, loop: Loop) -> None:
        loop["timesteps_so_far"] = self.first_step
