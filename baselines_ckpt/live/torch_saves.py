"""Let a Baselines model load the save of a module that ``to_torch`` made from it."""

from __future__ import annotations

from ..checkpoint import Checkpoint
from ..errors import CheckpointError, abridged, warn
from ..network import torch_state_dict
from ..network.description import records
from ..network.description.schema import Network
from ..network.errors import UnusableNetwork
from ..network.recognisers.torch_module import SAVE_THE_MODULE
from ..network.torch_state_dict import Origin
from .adapter import Adapter
from .baselines import ModelAdapter

# her's recogniser derives these, and drops the model's scope from the other names.
_NOT_HERS = ("stats/", "inputs/")
_HERS_FIRST_WEIGHT = "main/pi/_0/kernel"


def in_layout_of(adapter: Adapter, weights: Checkpoint) -> Checkpoint:
    """Such a save under TensorFlow's names and in its layouts, if the model is TensorFlow's. Any other as it is."""
    has_origin = torch_state_dict.KEY in weights.metadata
    if not isinstance(adapter, ModelAdapter) or not (has_origin or _is_bare_state_dict(weights, adapter)):
        return weights

    current = adapter.get(policy_only=True)
    try:
        origin = Origin.from_json(weights.metadata[torch_state_dict.KEY]) if has_origin else _origin_of_model(current)
        # Without their count, new statistics would be swamped by the next observations.
        # And her keeps its own in sums that the module knows nothing of.
        policy = torch_state_dict.restore(origin, weights, new_statistics=has_origin and origin.algorithm != "her")
    except UnusableNetwork as reason:
        advice = "" if has_origin else f"; {SAVE_THE_MODULE}"
        raise CheckpointError(
            f"{weights.path or 'the state dict'} does not fit the model, which is unchanged: {reason}{advice}"
        ) from None

    arrays, names = dict(policy.arrays), list(origin.variables)
    if origin.algorithm == "her":
        scope = _hers_scope(current)
        arrays = {scope + name: array for name, array in arrays.items() if not name.startswith(_NOT_HERS)}
        names = [scope + name for name in names]

    # Such as ddpg's critic, which judges actions and so is no part of the module.
    absent = {name: current[name] for name in names if name in current and name not in arrays}
    if absent:
        listed = abridged([repr(name) for name in absent], 3)
        warn(f"the torch module has no {listed}, which keep their values; load the original save first to train on")
    restored = weights.replace({**arrays, **absent})
    restored.metadata["network"] = records.to_json(policy.network)
    return restored


def _hers_scope(current: Checkpoint) -> str:
    for name in current:
        if name.endswith(_HERS_FIRST_WEIGHT):
            return name[: -len(_HERS_FIRST_WEIGHT)]
    return ""


def _is_bare_state_dict(weights: Checkpoint, adapter: Adapter) -> bool:
    # A graph that is no Baselines model may have variables of any name, or be loaded into with rename=.
    if not torch_state_dict.is_state_dict(weights) or any(name in adapter.slots() for name in weights):
        return False
    return "network" in adapter.metadata()


def _origin_of_model(current: Checkpoint) -> Origin:
    """The model tells what a bare state dict cannot, if its graph could be traced."""
    network = records.recorded(current.metadata)
    if not isinstance(network, Network):
        raise UnusableNetwork("it is a bare state dict of torch, and the model's network is not known layer by layer")
    return Origin.of(network, current)
