"""Decide which network a save holds. Each family of saves is a module here and a row of FAMILIES."""

from __future__ import annotations

import dataclasses
from typing import Callable, NamedTuple

from ... import spaces
from ...checkpoint import Checkpoint
from ...errors import CheckpointError, abridged
from .. import fitting, meta_graph
from ..assembly import assemble
from ..errors import SAVE_IT_AGAIN, USE_TF2ONNX, UnknownNetwork, UnusableNetwork
from ..heads import Deterministic
from ..hints import Hints
from ..hyperparameters import recorded_hyperparameters
from ..operations import Policy
from ..schema import ActionBounds, VecNormalize
from . import baselines, her, recorded, rllib, stable_baselines, stable_baselines3, stock, torch_module
from .results import Recognition, Summary


class Family(NamedTuple):
    #: Returns None for a save of another family. Raises UnusableNetwork for one of its own that it cannot describe.
    recognise: Callable[[Checkpoint, Hints], Recognition | None]
    #: Never raises. Returns an empty Summary for a save of another family.
    summarise: Callable[[Checkpoint], Summary]


#: In the order in which they are asked. Baselines' family takes every save that has names, so it stays last.
FAMILIES = [
    Family(recorded.recognise, recorded.summarise),
    Family(rllib.recognise, rllib.summarise),
    Family(stable_baselines3.recognise, stable_baselines3.summarise),
    Family(stable_baselines.recognise, stable_baselines.summarise),
    Family(her.recognise, her.summarise),
    Family(torch_module.recognise, torch_module.summarise),
    Family(stock.recognise, baselines.summarise),
]


def summarise(weights: Checkpoint) -> Summary:
    """The likely algorithm and the likely network, each from the first family that can tell."""
    algorithm = network = None
    for family in FAMILIES:
        summary = family.summarise(weights)
        algorithm = algorithm or summary.algorithm
        network = network or summary.network
    return Summary(algorithm, network)


def recognise(weights: Checkpoint, hints: Hints, purpose: str = "export") -> Policy:
    """The save's network joined to its weights, or a CheckpointError that says why it cannot serve the purpose."""
    try:
        recognition = _completed(_ask_families(weights, hints), hints)
        policy = _assemble(recognition)
    except UnusableNetwork as reason:
        advice = f"; {_next_step(weights)}" if isinstance(reason, UnknownNetwork) else ""
        raise CheckpointError(f"cannot {purpose} {weights.path or 'these weights'}: {reason}{advice}") from None
    hints.check(policy)
    fitting.check(policy, hints.observation_space, hints.action_space)
    algorithm = recognition.algorithm or summarise(weights).algorithm
    return dataclasses.replace(
        policy,
        assumptions=recognition.assumptions,
        algorithm=algorithm,
        observation_space=hints.observation_space,
        action_space=hints.action_space,
        hyperparameters=recorded_hyperparameters(weights),
    )


def _ask_families(weights: Checkpoint, hints: Hints) -> Recognition:
    for family in FAMILIES:
        recognition = family.recognise(weights, hints)
        if recognition is not None:
            return recognition
    shapes = abridged([str(list(array.shape)) for array in weights.values()], 8)
    raise UnusableNetwork(
        f"it has no names, and its shapes ({shapes}) do not single out a stock policy; "
        f"name it with convert --like and a named save of the same network, or {SAVE_IT_AGAIN}"
    )


def _next_step(weights: Checkpoint) -> str:
    """What to do with a network of the user's own. Only a ckpt has the graph that tf2onnx needs."""
    is_ours = "network" in weights.metadata
    if meta_graph.beside(weights) is not None:
        return USE_TF2ONNX if is_ours else "convert its .meta with tf2onnx --checkpoint, as docs/export.md shows"
    if is_ours:
        return 'load it into its model, save that with format="ckpt", and use tf2onnx as docs/export.md shows'
    return f'{SAVE_IT_AGAIN}; with format="ckpt", tf2onnx can convert even one that export cannot (docs/export.md)'


def _completed(recognition: Recognition, hints: Hints) -> Recognition:
    """Fill the gaps that an env leaves in a save of any family, from the hints or else with defaults."""
    network, arrays, assumptions = recognition.network, recognition.arrays, list(recognition.assumptions)
    statistics = hints.statistics
    if statistics is not None:
        if statistics.mean.shape != network.observation.shape:
            raise UnusableNetwork(
                f"it takes observations of shape {list(network.observation.shape)}, "
                f"but the statistics of --normalize have the shape {list(statistics.mean.shape)}"
            )
        arrays = {**arrays, "ob_rms/mean": statistics.mean, "ob_rms/std": statistics.variance}
        network = dataclasses.replace(network, vec_normalize=statistics.settings or network.vec_normalize)
    if network.vec_normalize is None and "ob_rms/mean" in arrays:
        network = dataclasses.replace(network, vec_normalize=VecNormalize())
        assumptions.append("a VecNormalize with the saved statistics clips observations to [-10, 10]")

    space = hints.action_space
    if network.action_bounds is None and isinstance(space, spaces.Box) and space.is_bounded:
        network = dataclasses.replace(network, action_bounds=ActionBounds.from_arrays(space.low, space.high))
    if network.action_bounds is None and (network.rescale_actions or isinstance(network.head, Deterministic)):
        assumptions.append("actions lie in [-1, 1] (--env)")
    return dataclasses.replace(recognition, network=network, arrays=arrays, assumptions=tuple(assumptions))


def _assemble(recognition: Recognition) -> Policy:
    try:
        return assemble(recognition.network, recognition.arrays)
    except UnusableNetwork as reason:
        if not recognition.guessed:
            raise
        shape = ",".join(map(str, recognition.network.observation.shape))
        raise UnusableNetwork(
            f"with observations of shape {shape}, {reason}; give the right --obs-shape, or {SAVE_IT_AGAIN}"
        ) from None
