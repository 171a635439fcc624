"""What is in a save, as JSON values and as a table."""

from __future__ import annotations

import datetime
from typing import Iterator

import numpy as np
from typing_extensions import TypedDict

from ..checkpoint import Checkpoint
from ..errors import printable
from ..formats import tensorflow_version
from ..network import summarise
from ..network.roles import NORMALISATION, OPTIMIZER, POLICY, role
from ..run_record import Arguments, RunRecord, recorded_run, shown
from .play_command import play_command

_UNNAMED = "unnamed"
_WIDEST_NAME = 70


class TensorSummary(TypedDict):
    name: str
    shape: list[int]
    dtype: str
    group: str
    values: int
    bytes: int
    finite: bool


class Description(TypedDict):
    path: str | None
    format: str | None
    writer: str | None
    algorithm: str | None
    network: str | None
    step: int | None
    run: Arguments | None
    play: str | None
    totals: dict[str, int]
    tensors: list[TensorSummary]
    left_out: list[str]


def describe(weights: Checkpoint) -> Description:
    algorithm, network = summarise(weights)
    network = network or ("custom" if "graph" in weights.metadata else None)
    run, named = recorded_run(weights), weights.named
    tensors = [_summary(name, array, role(name) if named else _UNNAMED) for name, array in weights.items()]
    return {
        "path": weights.path,
        "format": weights.format,
        "writer": weights.writer or _tensorflow_release(weights),
        "algorithm": algorithm,
        "network": network,
        "step": weights.step,
        "run": run.to_json() if run else None,
        "play": play_command(weights),
        "totals": _totals(tensors),
        "tensors": tensors,
        "left_out": list(weights.left_out),
    }


def lines(description: Description) -> Iterator[str]:
    fields = {key: description.get(key) for key in ("path", "format", "writer", "algorithm", "network", "step")}
    if description["run"]:
        fields.update(_run_fields(RunRecord(**description["run"])), play=description["play"])
    for key, value in fields.items():
        if value not in (None, ""):
            yield f"{key + ':':<11}{value}"

    yield from _tensor_lines(description["tensors"])
    if description["left_out"]:
        yield ""
        yield "left out, as not numeric:"
        for name in description["left_out"]:
            yield f"  {name}"
    yield ""
    yield _heading("total", description["tensors"])


def _run_fields(run: RunRecord) -> dict[str, object]:
    started = datetime.datetime.fromtimestamp(run.started, datetime.timezone.utc)
    arguments = {"total_timesteps": run.total_timesteps, **run.network, **run.hyperparameters}
    return {
        "run": f"{run.id}, started {started:%Y-%m-%d %H:%M} UTC" if run.started else run.id,
        "env": run.env,
        "seed": run.seed,
        "loaded": run.load_path,
        "arguments": " ".join(f"{name}={shown(value)}" for name, value in arguments.items()),
        "libraries": ", ".join(f"{name} {version}" for name, version in run.versions.items()),
    }


def _tensor_lines(tensors: list[TensorSummary]) -> Iterator[str]:
    name_width = min(max(len(printable(tensor["name"])) for tensor in tensors), _WIDEST_NAME)
    shape_width = max(len(str(tensor["shape"])) for tensor in tensors)
    for group in (POLICY, OPTIMIZER, NORMALISATION, _UNNAMED):
        members = [tensor for tensor in tensors if tensor["group"] == group]
        if members:
            yield ""
            yield _heading(group, members)
        for tensor in members:
            name = printable(tensor["name"]).ljust(name_width)
            shape = str(tensor["shape"]).ljust(shape_width)
            flag = "" if tensor["finite"] else "  NaN or Inf"
            yield f"  {name}  {shape}  {tensor['dtype']}{flag}"


def _summary(name: str, array: np.ndarray, group: str) -> TensorSummary:
    return {
        "name": name,
        "shape": list(array.shape),
        "dtype": array.dtype.name,
        "group": group,
        "values": array.size,
        "bytes": array.nbytes,
        "finite": bool(np.isfinite(array).all()),
    }


def _tensorflow_release(weights: Checkpoint) -> str | None:
    if weights.format != "ckpt" or weights.path is None:
        return None
    version = tensorflow_version(weights.path)
    return f"TensorFlow {version}" if version else None


def _totals(tensors: list[TensorSummary]) -> dict[str, int]:
    values = sum(tensor["values"] for tensor in tensors)
    size = sum(tensor["bytes"] for tensor in tensors)
    return {"tensors": len(tensors), "values": values, "bytes": size}


def _heading(title: str, tensors: list[TensorSummary]) -> str:
    totals = _totals(tensors)
    return f"{title}: {totals['tensors']:,} tensors, {totals['values']:,} values, {totals['bytes']:,} bytes"
