"""What a policy can be exported to. Each target is a module beside this one and a row of TARGETS."""

from __future__ import annotations

import os
from typing import Callable, NamedTuple

from typing_extensions import Protocol

from ..errors import CheckpointError
from ..network.operations import Policy
from ..storage import atomic
from . import onnx_backend, sb3, tensorflow_backend, torch_backend


class Writer(Protocol):
    def __call__(self, policy: Policy, path: str, overwrite: bool) -> None:
        """Write all or nothing. Without ``overwrite``, refuse a path that exists."""


class Target(NamedTuple):
    key: str  # what --to calls it
    name: str
    suffixes: tuple[str, ...]
    write: Writer
    #: The extra of this package that brings the writer's libraries.
    extra: str
    #: Refuses at once a path that ``write`` would refuse, given the same ``overwrite``.
    check_replaceable: Callable[[str, bool], None] = atomic.check_replaceable


TARGETS = [
    Target("onnx", "ONNX", (".onnx",), onnx_backend.write, onnx_backend.EXTRA),
    Target("pt2", "torch.export", (".pt2",), torch_backend.write, torch_backend.EXTRA),
    Target("sb3", "Stable-Baselines3", (".zip",), sb3.write, sb3.EXTRA),
    Target("pb", "a frozen graph", (".pb",), tensorflow_backend.write_frozen_graph, tensorflow_backend.EXTRA),
    Target(
        "savedmodel",
        "a SavedModel",
        (),
        tensorflow_backend.write_saved_model,
        tensorflow_backend.EXTRA,
        tensorflow_backend.check_saved_model_folder,
    ),
]
KEYS = [target.key for target in TARGETS]


def suffixes() -> list[str]:
    found: list[str] = []
    for target in TARGETS:
        found += target.suffixes
    return found


def choose(path: str, to: str | None) -> Target:
    """The target that ``to`` names, or else the one that the path's suffix does."""
    if to is not None:
        key = str(to).strip().lower()
        if key not in KEYS:
            raise CheckpointError(f"cannot export to {to!r}; choose from {', '.join(KEYS)}")
        return TARGETS[KEYS.index(key)]
    suffix = os.path.splitext(path)[1].lower()
    for target in TARGETS:
        if suffix in target.suffixes:
            return target
    raise CheckpointError(
        f"cannot tell what to export to {path}; end its name with {' or '.join(suffixes())}, or add --to savedmodel"
    )
