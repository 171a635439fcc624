"""The record of a run, from the arguments of its ``learn``."""

from __future__ import annotations

import contextvars
import numbers

from ...run_record import RunRecord, library_versions, recordable
from ..algorithms import Algorithm

#: The command line's ``--env`` and ``--env_type``. The env itself does not know the module in ``module:Id``.
typed_env: contextvars.ContextVar[tuple[str, str | None] | None] = contextvars.ContextVar("env", default=None)

# These have a field of their own, or do not decide what is learned.
_NO_HYPERPARAMETERS = {"env", "eval_env", "seed", "load_path", "callback", "comm", "rank", "log_dir", "ckpt_dir"}


def record_of(algorithm: Algorithm) -> RunRecord:
    network, hyperparameters = {}, {"num_env": int(getattr(algorithm.env, "num_envs", 1))}
    for name, value in algorithm.arguments.items():
        is_passed_on = name not in algorithm.parameters and algorithm.passes_keywords_to_network
        if name in algorithm.network_arguments or is_passed_on:
            network[name] = recordable(value)
        elif name not in _NO_HYPERPARAMETERS and name != algorithm.total_argument:
            hyperparameters[name] = recordable(value)

    env, env_type = typed_env.get() or (_env_id(algorithm.env), None)
    seed = algorithm.arguments.get("seed")
    return RunRecord(
        algorithm.name,
        env=env,
        env_type=env_type,
        seed=int(seed) if isinstance(seed, numbers.Integral) else None,
        total_timesteps=algorithm.total,
        network=network,
        hyperparameters=hyperparameters,
        versions=library_versions(),
    )


def _env_id(env: object) -> str | None:
    env_id = getattr(getattr(env, "spec", None), "id", None)
    return env_id if isinstance(env_id, str) else None
