"""Saves of stable-baselines 2.

settings    what the save tells beside its arrays: the algorithm, the spaces and the policy's arguments
naming      names for the bare lists that releases before 2.6 saved
policies    the network that named arrays make up
"""

from __future__ import annotations

import dataclasses

from ....checkpoint import Checkpoint
from ...description.layers import ACTIVATIONS
from ...errors import UnusableNetwork
from ..hints import Hints
from ..results import Recognition, Summary, network_name
from . import naming, policies
from .settings import Settings


def recognise(weights: Checkpoint, hints: Hints) -> Recognition:
    settings = Settings.from_json(weights.metadata["stable_baselines"])
    arrays, assumptions = naming.named(weights, settings)
    policy = policies.Reader(arrays, settings, hints.activation)
    network = policy.network()
    return Recognition(network, policy.variables.arrays, (*assumptions, *policy.assumptions), settings.full_algorithm)


def summarise(weights: Checkpoint) -> Summary:
    try:
        settings = Settings.from_json(weights.metadata["stable_baselines"])
    except UnusableNetwork:
        return Summary()
    try:
        arrays, _ = naming.named(weights, settings)
        # Any activation will do, as it is no part of the network's name.
        policy = policies.Reader(arrays, dataclasses.replace(settings, act_fun=ACTIVATIONS["relu"]), None)
        return Summary(settings.full_algorithm, network_name(policy.network()))
    except UnusableNetwork:
        return Summary(settings.full_algorithm, "custom")
