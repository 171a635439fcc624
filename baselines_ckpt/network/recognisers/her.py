"""Baselines' her, whose actor takes an observation and a goal. Its critic judges actions, and is not exported."""

from __future__ import annotations

import itertools
import re
from typing import Mapping

import numpy as np

from ...checkpoint import Checkpoint
from ...errors import abridged
from .. import roles
from ..errors import UnknownNetwork, UnusableNetwork
from ..heads import Deterministic
from ..hints import Hints
from ..layers import ACTIVATIONS, Clip, Dense, Layer, Projection, Standardise
from ..schema import ActionBounds, Network, Observation
from .results import Recognition, Summary

_LANDMARK = re.compile(r"(.*)main/pi/_0/kernel")
_STATISTICS = ("sum", "sumsq", "count", "mean", "std")
# Those of her's config.py. Only policy_best.pkl and its like record what was used.
_DEFAULTS = {"max_u": 1.0, "clip_obs": 200.0, "norm_clip": 5.0, "relative_goals": 0.0}


def recognise(weights: Checkpoint, hints: Hints) -> Recognition | None:
    if not weights.named and weights.algorithm == "her":
        weights = _with_names(weights)
    scope = _scope(weights)
    if scope is None:
        return None
    arrays = {name[len(scope) :]: array for name, array in weights.items() if name.startswith(scope)}
    recorded = _recorded_settings(weights)
    settings = {**_DEFAULTS, **recorded}

    for statistic in ("mean", "std"):
        parts = [_vector(arrays, f"o_stats/{statistic}"), _vector(arrays, f"g_stats/{statistic}")]
        arrays["stats/" + statistic] = np.concatenate(parts)
    observation_size, goal_size = len(arrays["o_stats/mean"]), len(arrays["g_stats/mean"])
    arrays["inputs/matrix"] = _input_matrix(observation_size, goal_size, bool(settings["relative_goals"]))

    layers: list[Layer] = [
        Projection("inputs/"),
        Clip(-settings["clip_obs"], settings["clip_obs"]),
        Standardise("stats/"),
        Clip(-settings["norm_clip"], settings["norm_clip"]),
    ]
    *hidden, last = _actor(arrays)
    for dense in hidden:
        layers += [dense, ACTIVATIONS[hints.activation or "relu"]]
    layers += [last, ACTIVATIONS["tanh"]]

    high = np.full(len(_vector(arrays, last.scope + "bias")), settings["max_u"])
    network = Network(
        Observation.with_goal(observation_size, goal_size),
        Deterministic(),
        policy=tuple(layers),
        action_bounds=ActionBounds.from_arrays(-high, high),
    )
    assumptions = []
    if hints.activation is None:
        assumptions.append("the activation is relu (--activation)")
    if len(recorded) < len(_DEFAULTS):
        assumptions.append("her ran with its defaults: max_u=1, clip_obs=200, norm_clip=5 and no relative_goals")
    return Recognition(network, arrays, tuple(assumptions), "her")


def summarise(weights: Checkpoint) -> Summary:
    return Summary() if _scope(weights) is None else Summary("her", "mlp")


def _scope(weights: Checkpoint) -> str | None:
    for name in weights:
        found = _LANDMARK.fullmatch(name)
        if found:
            return found[1]
    return None


def _with_names(weights: Checkpoint) -> Checkpoint:
    """A pickled agent lists the statistics, and then four networks of one depth: actor, critic and their targets."""
    names = [f"{part}/{name}" for part, name in itertools.product(("o_stats", "g_stats"), _STATISTICS)]
    depth, rest = divmod(len(weights) - len(names), 8)
    if depth < 1 or rest:
        raise UnknownNetwork(f"its {len(weights)} arrays are not those of her's own actor and critic")
    for network, number in itertools.product(("pi", "Q"), range(depth)):
        names += [f"main/{network}/_{number}/kernel", f"main/{network}/_{number}/bias"]
    return weights.replace(dict(zip(names, weights.values())))


def _recorded_settings(weights: Checkpoint) -> dict[str, float]:
    stored = weights.metadata.get("her")
    if not isinstance(stored, dict):
        return {}
    return {name: float(stored[name]) for name in _DEFAULTS if isinstance(stored.get(name), (int, float))}


def _vector(arrays: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    if name not in arrays or arrays[name].ndim != 1:
        raise UnusableNetwork(f"it lacks her's vector {name}; use a whole save, such as policy_best.pkl")
    return arrays[name]


def _actor(arrays: Mapping[str, np.ndarray]) -> list[Dense]:
    left_over = [name for name in arrays if name.startswith("main/pi/") and roles.role(name) == roles.POLICY]
    layers: list[Dense] = []
    while f"main/pi/_{len(layers)}/kernel" in arrays:
        scope = f"main/pi/_{len(layers)}/"
        left_over = [name for name in left_over if name not in (scope + "kernel", scope + "bias")]
        layers.append(Dense(scope))
    if left_over:
        raise UnknownNetwork(f"its actor is not her's own: these variables are left over: {abridged(left_over, 20)}")
    return layers


def _input_matrix(observation_size: int, goal_size: int, relative_goals: bool) -> np.ndarray:
    """Picks the observation and the desired goal out of all three inputs."""
    identity = np.eye(observation_size + 2 * goal_size, dtype=np.float32)
    observation, achieved, desired = np.split(identity, [observation_size, observation_size + goal_size], axis=1)
    return np.hstack([observation, desired - achieved if relative_goals else desired])
