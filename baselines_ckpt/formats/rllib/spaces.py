"""A space of gym or Gymnasium as JSON, such as ``{"space": "Discrete", "n": 2}``."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from . import objects

_SERIALISED_NAMES = {"box": "Box", "discrete": "Discrete", "multi-discrete": "MultiDiscrete", "dict": "Dict"}
_MAX_PARTS = 100


def of_actions(space: object) -> dict[str, object]:
    described = _described(space)
    if described["space"] == "Box":
        fields = _fields(space)
        for side in ("low", "high"):
            bounds = objects.array(fields[side]).ravel().tolist()
            described[side] = [bound if np.isfinite(bound) else None for bound in bounds]  # JSON has no infinity
    return described


def of_observations(space: object) -> dict[str, object]:
    described = _described(space)
    parts = _fields(space).get("spaces")
    if isinstance(parts, Mapping) and len(parts) <= _MAX_PARTS and all(isinstance(key, str) for key in parts):
        described["parts"] = {key: _described(part) for key, part in parts.items()}
    return described


def original(space: object) -> object | None:
    """The env's own space, if RLlib's preprocessor made this one out of it."""
    return objects.attributes(space).get("original_space")


def _fields(space: object) -> Mapping[str, Any]:
    fields = objects.attributes(space)
    inner = fields.get("space")  # a policy's serialised space is wrapped, to make room for its original
    return inner if isinstance(inner, Mapping) else fields


def _described(space: object) -> dict[str, object]:
    fields = _fields(space)
    kind = objects.short_name(fields.get("space", space))
    kind = _SERIALISED_NAMES.get(kind, kind)
    if kind == "Box":
        low = objects.array(fields["low"])
        return {"space": kind, "shape": list(low.shape), "dtype": low.dtype.name}
    if kind == "Discrete":
        return {"space": kind, "n": int(fields["n"]), "start": int(fields.get("start", 0))}
    if kind == "MultiDiscrete":
        return {"space": kind, "nvec": objects.array(fields["nvec"]).ravel().tolist()}
    return {"space": kind}
