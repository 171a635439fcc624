"""The hyperparameters that a save records, under the names that Baselines' ``learn`` functions give them."""

from __future__ import annotations

from ...checkpoint import Checkpoint
from ...run_record import recorded_run

# What stable-baselines and its successor have renamed.
_BASELINES_NAMES = {"learning_rate": "lr", "n_steps": "nsteps", "n_envs": "num_env", "gae_lambda": "lam"}


def recorded_hyperparameters(weights: Checkpoint) -> dict[str, float]:
    """Only those that are numbers. A schedule is code, of which a save holds at most the name."""
    run = recorded_run(weights)
    settings = weights.metadata.get("stable_baselines", weights.metadata.get("stable_baselines3"))
    if run is not None:
        recorded = run.hyperparameters
    elif isinstance(settings, dict) and isinstance(settings.get("hyperparameters"), dict):
        recorded = settings["hyperparameters"]
    else:
        return {}
    numbers = {name: value for name, value in recorded.items() if type(value) in (int, float)}
    return {_BASELINES_NAMES.get(name, name): value for name, value in numbers.items()}
