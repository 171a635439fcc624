"""Names for the plain lists that ppo2 and a2c saved until August 2018, if the shapes fit just one stock policy.

A list is in the order in which the variables were made, and that order changed from one version to the next.
"""

from __future__ import annotations

from typing import Iterator, Mapping

import numpy as np

from ....checkpoint import Checkpoint

_ACTOR = ["pi/w", "pi/b"]
_CRITIC = ["vf/w", "vf/b"]
_LOGSTD = "pi/logstd"
_MEMORIES = [
    [],
    [f"pi/lstm/{name}" for name in ("wx", "wh", "b")],
    [f"pi/lnlstm/{name}" for name in ("wx", "gx", "bx", "wh", "gh", "bh", "b", "gc", "bc")],
]
_MAX_DEPTH = 8


def with_names(weights: Checkpoint) -> Checkpoint | None:
    """The arrays under the names that Baselines master would give them. None if no order fits, or several do."""
    fitting = set()
    for names in _orders():
        if len(names) == len(weights) and _fits(dict(zip(names, weights.values()))):
            fitting.add(tuple(names))
    if len(fitting) != 1:
        return None
    return weights.replace(dict(zip(fitting.pop(), weights.values())))


def _orders() -> Iterator[list[str]]:
    for logstd in ([], [_LOGSTD]):
        for body in _bodies():
            yield body + _ACTOR + logstd + _CRITIC
            yield body + _CRITIC + _ACTOR + logstd
        for depth in range(1, _MAX_DEPTH + 1):  # 0.1.5's MlpPolicy
            yield _mlp("pi/", depth) + _ACTOR + _mlp("vf/", depth) + _CRITIC + logstd


def _bodies() -> Iterator[list[str]]:
    for depth in range(1, _MAX_DEPTH + 1):
        yield _mlp("pi/", depth)
        yield _mlp("pi/", depth) + _mlp("vf/", depth)
    for memory in _MEMORIES:
        yield _layers(["pi/c1/", "pi/c2/", "pi/c3/", "pi/fc1/"]) + memory
    yield _layers(["pi/c1/", "pi/c2/", "pi/fc1/"])


def _mlp(scope: str, depth: int) -> list[str]:
    return _layers([f"{scope}mlp_fc{number}/" for number in range(depth)])


def _layers(scopes: list[str]) -> list[str]:
    names = []
    for scope in scopes:
        names += [scope + "w", scope + "b"]
    return names


def _fits(arrays: Mapping[str, np.ndarray]) -> bool:
    for name, array in arrays.items():
        if name.endswith(("/w", "/wx", "/wh")) and array.ndim != (4 if name.startswith("pi/c") else 2):
            return False
        if name.endswith("/w") and arrays[name[:-1] + "b"].size != array.shape[-1]:
            return False

    actions = arrays["pi/w"].shape[1]
    actor_fits = arrays[_LOGSTD].shape == (1, actions) if _LOGSTD in arrays else actions > 1
    if not actor_fits or arrays["vf/w"].shape[1] != 1:
        return False
    if "pi/c1/w" in arrays:
        return len(arrays["pi/w"]) == len(arrays["vf/w"])

    policy = [array for name, array in arrays.items() if name.startswith("pi/mlp") and name.endswith("/w")]
    value = [array for name, array in arrays.items() if name.startswith("vf/mlp") and name.endswith("/w")] or policy
    same_input = len(policy[0]) == len(value[0])
    return same_input and _is_chain([*policy, arrays["pi/w"]]) and _is_chain([*value, arrays["vf/w"]])


def _is_chain(matrices: list[np.ndarray]) -> bool:
    return all(first.shape[1] == len(second) for first, second in zip(matrices, matrices[1:]))
