"""How each algorithm is hooked. Targets are written ``module:attribute``, relative to ``baselines``."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from . import schedules, views
from .patching import MASTER, PYPI

POLICY = "common.policies:PolicyWithValue.__init__"
CALLBACK = "callback"


def _env_steps(pauser: Any, env: Any, calls: int) -> int:
    return calls * int(getattr(env, "num_envs", 1))


def _env_calls(pauser: Any, env: Any, calls: int) -> int:
    return calls


class Algorithm(NamedTuple):
    name: str
    #: The method after which the model has its session and all its variables.
    model: str
    view: Callable[[Any], views.View]
    #: A method that is called only between updates, or CALLBACK for ``learn``'s own.
    pause: str
    #: Adapts ``learn``'s arguments to a resume. Without one, ``learn`` is stopped when it reaches the total.
    resume: Callable[[schedules.Arguments, int], None] | None
    #: The steps done so far, as ``total_timesteps`` counts them, from what paused, the env and its ``step`` calls.
    steps: Callable[[Any, Any, int], int] = _env_steps
    #: Whether ``learn`` passes its ``load_path`` to ``model.load``. If not, the load comes at the first pause.
    loads: bool = True
    #: What stock Baselines writes.
    format: str = "joblib"
    #: Where ``save_interval`` saves, below the log folder, and whether stock Baselines gets that far.
    interval_path: str | None = None
    interval_works: bool = True
    edition: str = MASTER

    @property
    def learn(self) -> str:
        return f"{self.name}.{self.name}:learn"


ALGORITHMS = [
    Algorithm(
        "ppo2",
        "ppo2.model:Model.__init__",
        views.actor_critic,
        "ppo2.runner:Runner.run",
        schedules.ppo2,
        interval_path="checkpoints/{:05d}",
    ),
    Algorithm("a2c", "a2c.a2c:Model.__init__", views.actor_critic, "a2c.runner:Runner.run", schedules.scheduler),
    Algorithm("acer", "acer.acer:Model.__init__", views.actor_critic, "acer.runner:Runner.run", schedules.scheduler),
    Algorithm(
        "acktr",
        "acktr.acktr:Model.__init__",
        views.actor_critic,
        "a2c.runner:Runner.run",
        schedules.scheduler,
        interval_path="checkpoint{:05d}",
        interval_works=False,
    ),
    Algorithm("deepq", "deepq.deepq:ActWrapper.__init__", views.deepq, CALLBACK, schedules.deepq, _env_calls, False),
    Algorithm(
        "trpo_mpi",
        POLICY,
        views.policy,
        CALLBACK,
        schedules.shorten,
        lambda variables, env, calls: int(variables["timesteps_so_far"]),
        format="ckpt",
    ),
    Algorithm(
        "ddpg", "ddpg.ddpg_learner:DDPG.initialize", views.ddpg, "ddpg.ddpg_learner:DDPG.step", None, _env_calls, False
    ),
    Algorithm(
        "her",
        "her.ddpg:DDPG.__init__",
        views.her,
        "her.rollout:RolloutWorker.generate_rollouts",
        None,
        lambda worker, env, calls: int(worker.n_episodes * worker.T),
        loads=False,
    ),
    Algorithm(
        "ppo2",
        "ppo2.ppo2:Model.__init__",
        views.pypi_actor_critic,
        "ppo2.ppo2:Runner.run",
        schedules.ppo2,
        loads=False,
        interval_path="checkpoints/{:05d}",
        edition=PYPI,
    ),
    Algorithm(
        "a2c",
        "a2c.a2c:Model.__init__",
        views.pypi_actor_critic,
        "a2c.a2c:Runner.run",
        schedules.scheduler,
        loads=False,
        edition=PYPI,
    ),
]
