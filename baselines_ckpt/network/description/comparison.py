"""Tell whether a save was made by another network than the one that it is loaded into."""

from __future__ import annotations

import itertools
from typing import Mapping

from ...errors import printable
from ..errors import UnusableNetwork
from .heads import Deterministic
from .layers import Clip, Layer, Layers, RunningMoments, ScopedLayer, walk
from .records import from_json
from .schema import OTHER_ACTIONS, UNREADABLE_GRAPH, Network, UntracedNetwork

_KNOWN_LAYERS = "only standard layers"


def difference(saved_metadata: Mapping[str, object], model_metadata: Mapping[str, object]) -> str | None:
    """The first difference between two recorded networks, such as "the save has relu where the model has tanh".

    None if there is none, or if either has no usable record. The names of variables and normalisation do not count,
    and neither do the widths of layers, which are in the weights.
    """
    saved_record, model_record = saved_metadata.get("network"), model_metadata.get("network")
    if not isinstance(saved_record, dict) or not isinstance(model_record, dict):
        return None
    # Self-play loads into an opponent under another scope many times a second, and should not pay for parsing.
    if {**saved_record, "scope": ""} == {**model_record, "scope": ""}:
        return None
    try:
        saved, model = from_json(saved_record), from_json(model_record)
    except UnusableNetwork:
        return None

    if isinstance(saved, Network) and isinstance(model, Network):
        return _between_networks(saved, model)
    if isinstance(saved, UntracedNetwork) and isinstance(model, UntracedNetwork):
        return None  # one custom network can have other operations in another version of TensorFlow
    in_save, in_model = _custom_part(saved), _custom_part(model)
    return _sentence(in_save, in_model) if in_save and in_model else None


def _custom_part(network: Network | UntracedNetwork) -> str | None:
    if isinstance(network, Network):
        return _KNOWN_LAYERS
    if network.custom is None or network.custom.startswith((UNREADABLE_GRAPH, OTHER_ACTIONS)):
        return None
    return printable(network.custom[:200])


def _between_networks(saved: Network, model: Network) -> str | None:
    if saved.observation.shape != model.observation.shape:
        return _sentence(f"observations of shape {list(saved.observation.shape)}", str(list(model.observation.shape)))
    if saved.head.kind != model.head.kind:
        return _sentence(f"a {saved.head.kind} head", f"a {model.head.kind} head")

    found = _between_layers(saved.shared + saved.policy, model.shared + model.policy)
    if found:
        return found
    if saved.value is not None and model.value is not None:
        found = _between_layers(saved.shared + saved.value, model.shared + model.value)
        if found:
            return f"in the value network, {found}"
        if _sharing(saved) != _sharing(model):
            return _sentence(_sharing(saved), _sharing(model))

    # Only this head scales its output by the bounds.
    if isinstance(saved.head, Deterministic) and saved.action_bounds and model.action_bounds:
        for in_save, in_model in zip(saved.action_bounds.high, model.action_bounds.high):
            if f"{in_save:g}" != f"{in_model:g}":
                return _sentence(f"the action bound {in_save:g}", f"{in_model:g}")
    return None


def _between_layers(saved: Layers, model: Layers) -> str | None:
    ignored: tuple[type[Layer], ...] = (RunningMoments,)
    if _standardises(saved) != _standardises(model):
        ignored = (RunningMoments, Clip)  # the clipping comes and goes with the statistics

    saved_words = [layer.in_words() for layer in walk(saved) if not isinstance(layer, ignored)]
    model_words = [layer.in_words() for layer in walk(model) if not isinstance(layer, ignored)]
    for in_save, in_model in itertools.zip_longest(saved_words, model_words, fillvalue="no further layer"):
        if in_save != in_model:
            return _sentence(in_save, in_model)
    return None


def _standardises(layers: Layers) -> bool:
    return any(isinstance(layer, RunningMoments) for layer in layers)


def _sharing(network: Network) -> str:
    for layer in walk(network.shared):
        if isinstance(layer, ScopedLayer) and not isinstance(layer, RunningMoments):
            return "a value network that shares the policy's layers"
    return "a separate value network"


def _sentence(in_save: str, in_model: str) -> str:
    return f"the save has {in_save} where the model has {in_model}"
