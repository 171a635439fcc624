"""Saves that baselines_ckpt wrote, which record their network."""

from __future__ import annotations

import dataclasses
import re

from ... import spaces
from ...checkpoint import Checkpoint
from .. import roles
from ..description import records
from ..description.layers import ScopedLayer
from ..description.schema import CONCATENATION, OTHER_ACTIONS, Network, UntracedNetwork
from ..errors import UnknownNetwork, UnusableNetwork
from .baselines.models import Guess
from .hints import Hints
from .results import Recognition, Summary


def recognise(weights: Checkpoint, hints: Hints) -> Recognition | None:
    if not weights.named:
        return None
    network = records.recorded(weights.metadata)
    if isinstance(network, Network):
        arrays = roles.policy_part(weights)
        return Recognition(dataclasses.replace(network, scope=_present_scope(network, arrays)), arrays)
    if network.custom is None:
        return None

    reason = f"its network has {network.custom}"
    if network.custom == OTHER_ACTIONS:
        if isinstance(hints.action_space, (spaces.MultiDiscrete, spaces.MultiBinary)):
            return None
        reason += " (if they are MultiDiscrete or MultiBinary, name the env with --env)"
    if network.custom == CONCATENATION and isinstance(hints.observation_space, spaces.MultiDiscrete):
        return None
    left_over = Guess(weights, Hints()).variables.describe_left_over()
    if left_over:
        reason += f", and {left_over}"
    raise UnknownNetwork(reason)


def summarise(weights: Checkpoint) -> Summary:
    try:
        network = records.recorded(weights.metadata)
    except UnusableNetwork:
        return Summary()
    is_custom = isinstance(network, UntracedNetwork) and network.custom is not None
    return Summary(network="custom" if is_custom else None)


def _present_scope(network: Network, arrays: Checkpoint) -> str:
    """The recorded scope, or what it has been renamed to since."""
    if any(name.startswith(network.scope) for name in arrays):
        return network.scope

    layer_scopes = [layer.scope for layer in network.shared + network.policy if isinstance(layer, ScopedLayer)]
    first_layer = layer_scopes[0] if layer_scopes else ""
    variable_of_first_layer = re.compile(rf"(|.*/){re.escape(first_layer)}[^/]+")
    candidates = {found[1] for found in map(variable_of_first_layer.fullmatch, arrays) if found}
    return candidates.pop() if len(candidates) == 1 else network.scope
