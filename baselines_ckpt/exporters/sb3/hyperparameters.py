"""The recorded hyperparameters that mean the same in SB3, under its names."""

from __future__ import annotations

import math
from typing import Any, Mapping

from ...network.policy.operations import Policy

Recorded = Mapping[str, float]

_ACTOR_CRITIC = {
    "lr": "learning_rate",
    "gamma": "gamma",
    "nsteps": "n_steps",
    "ent_coef": "ent_coef",
    "vf_coef": "vf_coef",
    "max_grad_norm": "max_grad_norm",
}
_PPO2 = {**_ACTOR_CRITIC, "lam": "gae_lambda", "noptepochs": "n_epochs", "cliprange": "clip_range"}
_REPLAY = {"lr": "learning_rate", **{name: name for name in ("gamma", "batch_size", "buffer_size", "train_freq")}}
_DQN = {**_REPLAY, "target_network_update_freq": "target_update_interval", "learning_starts": "learning_starts"}
_DDPG = {**_REPLAY, "actor_lr": "learning_rate", "tau": "tau", "gradient_steps": "gradient_steps"}


def merged(
    carried: Mapping[str, object], policy_kwargs: dict[str, Any], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """The keywords of a model's constructor. The caller's win, and its ``policy_kwargs`` join the network's."""
    return {**carried, **overrides, "policy_kwargs": {**policy_kwargs, **overrides.get("policy_kwargs", {})}}


def for_ppo(recorded: Recorded, algorithm: str | None, envs: int, overrides: Mapping[str, Any]) -> dict[str, float]:
    if algorithm != "ppo2":  # acktr's learning rate, say, is of another optimizer
        return _renamed(recorded, {"gamma": "gamma", "lam": "gae_lambda"})
    settings = _renamed(recorded, _PPO2)
    if "vf_coef" in settings:
        settings["vf_coef"] /= 2  # ppo2 halves its value loss
    if "clip_range" in settings:
        settings["clip_range_vf"] = settings["clip_range"]  # and clips the values too
    if "n_steps" in settings and recorded.get("nminibatches"):
        rollout = overrides.get("n_steps", settings["n_steps"]) * envs
        settings["batch_size"] = max(int(rollout // recorded["nminibatches"]), 2)
    return settings


def for_a2c(recorded: Recorded) -> dict[str, float]:
    return _renamed(recorded, _ACTOR_CRITIC)


def for_dqn(recorded: Recorded) -> dict[str, float]:
    """A trained policy explores as little as it did at the end, where SB3 would start with random actions."""
    epsilon = recorded.get("exploration_final_eps", 0.02)
    exploration = {"exploration_initial_eps": epsilon, "exploration_final_eps": epsilon}
    # Baselines' defaults. SB3's would fit the policy to its first 100 steps, and ask for 56 GB on Atari.
    return {"buffer_size": 50_000, "learning_starts": 1000, **exploration, **_renamed(recorded, _DQN)}


def for_ddpg(recorded: Recorded) -> dict[str, float]:
    return {"learning_starts": 1000, **_renamed(recorded, _DDPG)}


def for_sac(policy: Policy) -> dict[str, object]:
    """Its entropy coefficient goes on from where it was. SB3's 1 would make a trained policy nearly random."""
    settings: dict[str, object] = dict(for_ddpg(policy.hyperparameters))
    for name, array in policy.arrays.items():
        if name.endswith(("log_ent_coef", "log_alpha")) and array.size == 1:
            settings["ent_coef"] = f"auto_{math.exp(array.item())}"
    if "ent_coef" in policy.hyperparameters:
        settings["ent_coef"] = policy.hyperparameters["ent_coef"]
    return settings


def _renamed(recorded: Recorded, names: Mapping[str, str]) -> dict[str, float]:
    return {new: recorded[old] for old, new in names.items() if old in recorded}
