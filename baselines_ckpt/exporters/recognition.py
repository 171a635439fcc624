"""Decide which network a save holds: by the facts recorded in it if there are any, else by Baselines' defaults."""

from __future__ import annotations

import re
from typing import Any, Mapping, Sequence

from ..checkpoint import Checkpoint
from ..errors import CheckpointError, abridged
from ..network import roles
from .assembly import Misfit, assemble
from .network import Network
from .stock import ACTIVATIONS, Guess

_ALGORITHMS = [
    (r"(^|/)ppo2_model/", "ppo2"),
    (r"(^|/)a2c_model/", "a2c"),
    (r"(^|/)acer_model/", "acer"),
    (r"(^|/)acktr_model/", "acktr"),
    (r"(^|/)q_func/", "deepq"),
    (r"(^|/)main/pi/", "her"),
    (r"^actor/(dense|mlp_fc0)/", "ddpg"),
    (r"^adversary/", "gail"),
    (r"^pi/pi/", "trpo_mpi"),
    (r"^pi/(pol|logits)", "ppo1"),
]
_CUSTOM_ROUTE = "for a custom network, convert its .meta with tf2onnx as docs/export.md shows"
_RECORD_FACTS = "load it into its model and save it with baselines_ckpt, which records the network"


def summarise(weights: Checkpoint) -> tuple[str | None, str | None]:
    """The likely algorithm and the likely network, each None if there is no telling."""
    algorithm = weights.metadata.get("algorithm")
    if not isinstance(algorithm, str):
        likely = (likely for pattern, likely in _ALGORITHMS if any(re.search(pattern, name) for name in weights))
        algorithm = next(likely, None)
    if "custom" in _recorded(weights):
        return algorithm, "custom"
    guess = Guess(roles.policy_part(weights)) if weights.named else None
    return algorithm, guess.name if guess and not guess.left_over else None


def recognise(weights: Checkpoint, activation: str | None = None, obs_shape: Sequence[int] | None = None) -> Network:
    if activation is not None and activation not in ACTIVATIONS:
        raise CheckpointError(f"there is no activation {activation!r}; choose from {', '.join(ACTIVATIONS)}")
    if obs_shape is not None:
        obs_shape = _whole_numbers(obs_shape)
    try:
        return _recognise(roles.policy_part(weights), activation, obs_shape)
    except Misfit as misfit:
        raise CheckpointError(f"cannot export {weights.path or 'these weights'}: {misfit}") from None


def _recognise(weights: Checkpoint, activation: str | None, obs_shape: Sequence[int] | None) -> Network:
    recorded = _recorded(weights)
    if "custom" in recorded:
        left_over = _left_over(Guess(weights))
        raise Misfit(f"its network has {recorded['custom']}{left_over and ', and ' + left_over}; {_CUSTOM_ROUTE}")
    try:
        if "head" not in recorded:
            return _from_names(weights, recorded, activation, obs_shape)
        facts = {**recorded, "scope": _present_scope(recorded, weights)}
        return _build(facts, weights, [], activation, obs_shape)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Misfit(f"its weights or its record of the network are malformed ({error!r}); {_RECORD_FACTS}") from None


def _from_names(
    weights: Checkpoint, recorded: Mapping[str, Any], activation: str | None, obs_shape: Sequence[int] | None
) -> Network:
    guess = Guess(weights, activation, recorded["observation"]["shape"] if "observation" in recorded else obs_shape)
    if guess.left_over or not guess.facts.get("head"):
        raise Misfit(
            f"it is not one of Baselines' networks: {_left_over(guess) or 'it has no policy'}; {_CUSTOM_ROUTE}"
        )
    if guess.obstacle:
        raise Misfit(f"{guess.obstacle}; {_RECORD_FACTS}")
    try:
        return _build({**guess.facts, **recorded}, weights, guess.assumptions, activation, obs_shape)
    except Misfit as misfit:
        shape = ",".join(map(str, guess.facts["observation"]["shape"]))
        raise Misfit(
            f"with observations of shape {shape}, {misfit}; give the right --obs-shape, or {_RECORD_FACTS}"
        ) from None


def _build(
    facts: dict[str, Any],
    weights: Checkpoint,
    assumptions: list[str],
    activation: str | None,
    obs_shape: Sequence[int] | None,
) -> Network:
    if "vec_normalize" not in facts and "ob_rms/mean" in weights:
        facts["vec_normalize"] = {"clip": 10.0, "epsilon": 1e-8}
        assumptions.append("a VecNormalize with the saved statistics clips observations to [-10, 10]")
    if facts["head"] == "deterministic" and "action_bounds" not in facts:
        assumptions.append("actions lie in [-1, 1]; if not, multiply them by the action space's upper bound")
    network = assemble(facts, weights, assumptions)
    kinds = {layer[0] for branch in ("shared", "policy") for layer in facts[branch]}
    if activation and activation not in kinds:
        raise CheckpointError(f"this network has no {activation} layers; leave --activation out")
    if obs_shape is not None and tuple(obs_shape) != network.obs_shape:
        raise CheckpointError(f"the save records observations of {list(network.obs_shape)}; leave --obs-shape out")
    return network


def _recorded(weights: Checkpoint) -> Mapping[str, Any]:
    facts = weights.metadata.get("network")
    return facts if isinstance(facts, dict) else {}


def _present_scope(facts: Mapping[str, Any], weights: Checkpoint) -> str:
    """The recorded scope, or what it has been renamed to since."""
    scope: str = facts["scope"]
    if any(name.startswith(scope) for name in weights):
        return scope
    inner = next(
        (part for layer in facts["shared"] + facts["policy"] for part in layer[1:2] if isinstance(part, str)), ""
    )
    layers = (re.fullmatch(rf"(|.*/){re.escape(inner)}[^/]+", name) for name in weights)
    scopes = {layer[1] for layer in layers if layer}
    return scopes.pop() if len(scopes) == 1 else scope


def _left_over(guess: Guess) -> str:
    return f"these variables are left over: {abridged(guess.left_over, 20)}" if guess.left_over else ""


def _whole_numbers(shape: Any) -> tuple[int, ...]:
    """A shape from a sequence, or from text such as 84,84,4 or (84, 84, 4) or 84x84x4."""
    lengths = re.split(r"[\s,x]+", str(shape).strip("()[], "))
    if not all(re.fullmatch(r"[1-9][0-9]{0,8}", length) for length in lengths):
        raise CheckpointError(f"{shape!r} is not the shape of an observation; write it like 84,84,4")
    return tuple(map(int, lengths))
