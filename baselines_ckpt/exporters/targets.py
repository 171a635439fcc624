"""What a policy can be exported to. Each target is a module beside this one and a row of TARGETS."""

from __future__ import annotations

import os
from typing import NamedTuple

from typing_extensions import Protocol

from ..errors import CheckpointError
from ..network.operations import Policy
from . import onnx_backend, sb3, torch_backend


class Writer(Protocol):
    def __call__(self, policy: Policy, path: str, overwrite: bool) -> None:
        """Write all or nothing. Without ``overwrite``, refuse a path that exists."""


class Target(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    write: Writer
    #: The extra of this package that brings the writer's libraries.
    extra: str


TARGETS = [
    Target("ONNX", (".onnx",), onnx_backend.write, onnx_backend.EXTRA),
    Target("torch.export", (".pt2",), torch_backend.write, torch_backend.EXTRA),
    Target("Stable-Baselines3", (".zip",), sb3.write, sb3.EXTRA),
]


def suffixes() -> list[str]:
    found: list[str] = []
    for target in TARGETS:
        found += target.suffixes
    return found


def for_path(path: str) -> Target:
    suffix = os.path.splitext(path)[1].lower()
    for target in TARGETS:
        if suffix in target.suffixes:
            return target
    raise CheckpointError(f"cannot tell what to export to {path}; end its name with {' or '.join(suffixes())}")
