"""How TensorFlow names the scopes of layers and the variables in them."""

from __future__ import annotations

import dataclasses
import itertools
from typing import Callable, Container, Iterator

from .layers import WEIGHT_AND_BIAS, Layers, PerPart, Residual, ScopedLayer


def counted(prefix: str, start: int = 0) -> Iterator[str]:
    """The scopes fc0/, fc1/ and so on, without end."""
    for number in itertools.count(start):
        yield f"{prefix}{number}/"


def unnamed(default_name: str) -> Iterator[str]:
    """The scopes of layers that have no name of their own: dense/, dense_1/ and so on."""
    yield f"{default_name}/"
    yield from counted(f"{default_name}_", start=1)


def weight_and_bias(names: Container[str], scope: str) -> tuple[str, str] | None:
    """The full names of the variables of a dense layer or a convolution. None if the scope lacks one of them."""
    for weight, bias in WEIGHT_AND_BIAS:
        if scope + weight in names and scope + bias in names:
            return scope + weight, scope + bias
    return None


def renamed(layers: Layers, rename: Callable[[str], str]) -> Layers:
    """The same layers in other scopes."""
    moved = []
    for layer in layers:
        if isinstance(layer, ScopedLayer):
            layer = dataclasses.replace(layer, scope=rename(layer.scope))
        elif isinstance(layer, Residual):
            layer = Residual(renamed(layer.layers, rename))
        elif isinstance(layer, PerPart):
            layer = PerPart(tuple(renamed(chain, rename) for chain in layer.chains))
        moved.append(layer)
    return tuple(moved)
