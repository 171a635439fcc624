"""Baselines' her, whose actor takes an observation and a goal. Its critic judges actions, and is not exported."""

from __future__ import annotations

import itertools
import re

import numpy as np

from ...checkpoint import Checkpoint
from .. import roles
from ..description import scopes
from ..description.heads import Deterministic
from ..description.layers import ACTIVATIONS, Clip, Projection, Standardise
from ..description.schema import ActionBounds, Network, Observation
from ..errors import UnknownNetwork
from . import HER_NAME
from .hints import Hints
from .results import Recognition, Summary
from .variables import TensorFlowVariables

_INPUTS = ("o_stats", "g_stats")
_STATISTICS = ("sum", "sumsq", "count", "mean", "std")
# Those of her's config.py. Only policy_best.pkl and its like record what was used.
_DEFAULTS = {"max_u": 1.0, "clip_obs": 200.0, "norm_clip": 5.0, "relative_goals": 0.0}


def recognise(weights: Checkpoint, hints: Hints) -> Recognition:
    saved = _without_scope(weights) if weights.named else _with_names(weights)
    variables = TensorFlowVariables(saved, "it is not a whole save of her's own actor", unused=r"^(?!main/pi/)")
    variables.take_if_present("", *[name for name in saved if roles.role(name) != roles.POLICY])
    recorded = _recorded_settings(weights)
    settings = {**_DEFAULTS, **recorded}

    means = [variables.take(f"{part}/mean", 1) for part in _INPUTS]
    deviations = [variables.take(f"{part}/std", 1) for part in _INPUTS]
    observation_size, goal_size = len(means[0]), len(means[1])
    matrix = _input_matrix(observation_size, goal_size, bool(settings["relative_goals"]))
    *hidden, last = variables.present(scopes.counted("main/pi/_")) or ["main/pi/_0/"]
    layers = (
        Projection(variables.keep("inputs", matrix=matrix)),
        Clip(-settings["clip_obs"], settings["clip_obs"]),
        Standardise(variables.keep("stats", mean=np.concatenate(means), std=np.concatenate(deviations))),
        Clip(-settings["norm_clip"], settings["norm_clip"]),
        *variables.hidden_layers(hidden, ACTIVATIONS[hints.activation or "relu"]),
        variables.dense(last),
        ACTIVATIONS["tanh"],
    )
    variables.check_none_left_over()

    _, last_bias = variables.take_layer(last)
    high = np.full(last_bias.size, settings["max_u"])
    network = Network(
        Observation.with_goal(observation_size, goal_size),
        Deterministic(),
        policy=layers,
        action_bounds=ActionBounds.from_arrays(-high, high),
    )
    assumptions = []
    if hints.activation is None:
        assumptions.append("the activation is relu (--activation)")
    if len(recorded) < len(_DEFAULTS):
        assumptions.append("her ran with its defaults: max_u=1, clip_obs=200, norm_clip=5 and no relative_goals")
    return Recognition(network, variables.arrays, tuple(assumptions), "her")


def summarise(weights: Checkpoint) -> Summary:
    return Summary("her", "mlp") if weights.named else Summary()


def _without_scope(weights: Checkpoint) -> dict[str, np.ndarray]:
    matches = [re.fullmatch(HER_NAME, name) for name in weights]
    scope = next(found[1] for found in matches if found)
    return {name[len(scope) :]: array for name, array in weights.items() if name.startswith(scope)}


def _with_names(weights: Checkpoint) -> dict[str, np.ndarray]:
    """A pickled agent lists the statistics, and then four networks of one depth: actor, critic and their targets."""
    names = [f"{part}/{name}" for part, name in itertools.product(_INPUTS, _STATISTICS)]
    depth, rest = divmod(len(weights) - len(names), 8)
    if depth < 1 or rest:
        raise UnknownNetwork(f"its {len(weights)} arrays are not those of her's own actor and critic")
    for network, number in itertools.product(("pi", "Q"), range(depth)):
        names += [f"main/{network}/_{number}/kernel", f"main/{network}/_{number}/bias"]
    return dict(zip(names, weights.values()))


def _recorded_settings(weights: Checkpoint) -> dict[str, float]:
    stored = weights.metadata.get("her")
    if not isinstance(stored, dict):
        return {}
    return {name: float(stored[name]) for name in _DEFAULTS if isinstance(stored.get(name), (int, float))}


def _input_matrix(observation_size: int, goal_size: int, relative_goals: bool) -> np.ndarray:
    """Picks the observation and the desired goal out of all three inputs."""
    identity = np.eye(observation_size + 2 * goal_size, dtype=np.float32)
    observation, achieved, desired = np.split(identity, [observation_size, observation_size + goal_size], axis=1)
    return np.hstack([observation, desired - achieved if relative_goals else desired])
