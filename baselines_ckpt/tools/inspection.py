"""What is in a save, as JSON values and as a table."""

from __future__ import annotations

from typing import Any, Iterator

import numpy as np

from ..checkpoint import Checkpoint
from ..errors import printable
from ..formats import ckpt
from ..network import summarise
from ..network.roles import NORMALISATION, OPTIMIZER, POLICY, role

_UNNAMED = "unnamed"


def describe(weights: Checkpoint) -> dict[str, Any]:
    algorithm, network = summarise(weights)
    named = weights.named
    tensors = [
        {
            "name": name,
            "shape": list(array.shape),
            "dtype": array.dtype.name,
            "group": role(name) if named else _UNNAMED,
            "values": array.size,
            "bytes": array.nbytes,
            "finite": bool(np.isfinite(array).all()),
        }
        for name, array in weights.items()
    ]
    return {
        "path": weights.path,
        "format": weights.format,
        "writer": weights.writer or _tensorflow(weights),
        "algorithm": algorithm,
        "network": network,
        "step": weights.metadata["step"] if isinstance(weights.metadata.get("step"), int) else None,
        "totals": _totals(tensors),
        "tensors": tensors,
        "left_out": list(weights.left_out),
    }


def lines(description: dict[str, Any]) -> Iterator[str]:
    for key in ("path", "format", "writer", "algorithm", "network", "step"):
        if description[key] is not None:
            yield f"{key + ':':<11}{description[key]}"
    tensors = description["tensors"]
    width = min(max(len(printable(tensor["name"])) for tensor in tensors), 70)
    shape_width = max(len(str(tensor["shape"])) for tensor in tensors)
    for group in (POLICY, OPTIMIZER, NORMALISATION, _UNNAMED):
        members = [tensor for tensor in tensors if tensor["group"] == group]
        if members:
            yield from ("", _heading(group, members))
        for tensor in members:
            flag = "" if tensor["finite"] else "  NaN or Inf"
            yield f"  {printable(tensor['name']):<{width}}  {tensor['shape']!s:<{shape_width}}  {tensor['dtype']}{flag}"
    if description["left_out"]:
        yield from ("", "left out, as not numeric:", *(f"  {name}" for name in description["left_out"]))
    yield from ("", _heading("total", tensors))


def _tensorflow(weights: Checkpoint) -> str | None:
    version = ckpt.tensorflow_version(weights.path) if weights.format == "ckpt" and weights.path else None
    return version and f"TensorFlow {version}"


def _totals(tensors: list[dict[str, Any]]) -> dict[str, int]:
    return {"tensors": len(tensors), **{key: sum(tensor[key] for tensor in tensors) for key in ("values", "bytes")}}


def _heading(title: str, tensors: list[dict[str, Any]]) -> str:
    return "{}: {tensors:,} tensors, {values:,} values, {bytes:,} bytes".format(title, **_totals(tensors))
