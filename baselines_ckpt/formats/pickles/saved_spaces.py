"""A model's spaces as JSON, whether they are alive, pickled, or serialised by RLlib."""

from __future__ import annotations

from typing import Any, Mapping

from ... import spaces
from . import saved_objects

_MAX_PARTS = 100


def to_json(space: object) -> dict[str, object]:
    """One that export has no use for keeps only the name of its kind. A Dict keeps the order of its parts."""
    fields = _fields(space)
    parts = fields.get("spaces")
    try:
        if isinstance(parts, Mapping) and len(parts) <= _MAX_PARTS and all(isinstance(key, str) for key in parts):
            return spaces.to_json(spaces.Dict({key: _described(part) for key, part in parts.items()}))
        return spaces.to_json(_described(space))
    except spaces.UnknownSpace:
        return {"type": _kind(space)}


def _described(space: object) -> spaces.Space:
    fields = dict(_fields(space))
    fields.update({name: saved_objects.array(fields[name]) for name in ("low", "high", "nvec") if name in fields})
    return spaces.from_attributes(_kind(space), fields)


def _fields(space: object) -> Mapping[str, Any]:
    fields = saved_objects.attributes(space)
    inner = fields.get("space")  # a policy's serialised space is wrapped, to make room for its original
    return inner if isinstance(inner, Mapping) else fields


def _kind(space: object) -> str:
    """The name of its class. RLlib serialises MultiBinary as multi-binary."""
    words = saved_objects.short_name(_fields(space).get("space", space)).split("-")
    return "".join(word[:1].upper() + word[1:] for word in words)
