"""Find ddpg's networks in a save, under whatever names its Actor and Critic were given."""

from __future__ import annotations

import re
from typing import Mapping, NamedTuple

import numpy as np

# The scope, and then the name of a dense layer. That of a critic's last one has changed.
_WEIGHT = re.compile(r"(.*/)(mlp_fc|dense|output)_?(\d{0,9})/(?:w|kernel)")
_LAYER_ORDER = ("mlp_fc", "dense", "output")
_COPY = re.compile(r"(^|/)(target|param_noise|adaptive_param_noise)_[^/]*/$")


class Scopes(NamedTuple):
    actor: str
    #: The critics and the copies, which acting does without.
    others: list[str]


def find(saved: Mapping[str, np.ndarray]) -> Scopes | None:
    """None unless there is exactly one actor that has a critic of its actions."""
    stacks = _stacks(saved)
    copies = [scope for scope in stacks if _COPY.search(scope)]
    originals = [scope for scope in stacks if scope not in copies]
    found = []
    for actor in originals:
        # Before September 2018 its layers had TensorFlow's default names, as anyone's may.
        is_baselines = actor + "mlp_fc0/w" in saved or "actor" in actor.lower()
        if is_baselines and actor + "dense/kernel" in saved and not any(_added_inputs(stacks[actor])):
            critics = [scope for scope in originals if _judges(stacks[scope], stacks[actor])]
            found += [Scopes(actor, critics + copies)] if critics else []
    return found[0] if len(found) == 1 else None


def _stacks(saved: Mapping[str, np.ndarray]) -> dict[str, list[tuple[int, ...]]]:
    """For each scope, the inputs and outputs of its dense layers in their order."""
    weights = [found for found in map(_WEIGHT.fullmatch, saved) if found and saved[found[0]].ndim == 2]
    stacks: dict[str, list[tuple[int, ...]]] = {}
    for weight in sorted(weights, key=lambda found: (_LAYER_ORDER.index(found[2]), int(found[3] or 0))):
        stacks.setdefault(weight[1], []).append(saved[weight[0]].shape)
    return stacks


def _added_inputs(stack: list[tuple[int, ...]]) -> list[int]:
    """How many more inputs each later layer has than the one before it gives."""
    return [later[0] - earlier[1] for earlier, later in zip(stack, stack[1:])]


def _judges(critic: list[tuple[int, ...]], actor: list[tuple[int, ...]]) -> bool:
    """Whether it makes one number of the actor's input and, at one of its layers, the action."""
    added = [critic[0][0] - actor[0][0], *_added_inputs(critic)]
    return critic[-1][1] == 1 and [count for count in added if count] == [actor[-1][1]]
