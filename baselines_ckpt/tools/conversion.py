"""Turn a save into another format."""

from __future__ import annotations

import os
from typing import Mapping

from .. import formats
from ..checkpoint import Checkpoint, PathLike
from ..errors import warn
from ..exporters import targets
from ..live import matching
from ..network import roles
from ..storage import files
from .naming import named_like

# Names that other tools would take for their own formats. Baselines' users give joblib files any other name.
_FOREIGN_SUFFIXES = (".h5", ".hdf5", ".keras", ".pb", ".tflite", ".zip", ".npy", ".mat", ".json", ".msgpack", ".gguf")


def convert(
    source: PathLike,
    destination: PathLike,
    format: str | None = None,
    *,
    force: bool = False,
    policy: str | None = None,
    policy_only: bool = False,
    rename: Mapping[str, str] | None = None,
    like: PathLike | None = None,
) -> str:
    """Write the weights of ``source`` in another format, bit for bit, and return the path written.

    >>> baselines_ckpt.convert("pong", "pong.ckpt")

    An existing save is replaced only with ``force``. ``like`` is a save whose names an unnamed list takes.
    """
    target = target_of(destination, format)
    weights = formats.read(source, policy)
    named = None if like is None else formats.read(like)
    formats.store(target, edited(weights, policy_only, rename, named), overwrite=force)
    return target.path


def target_of(destination: PathLike, format: str | None) -> formats.Destination:
    """Where a conversion goes. Warns if the name promises a kind of file that no conversion makes."""
    target = formats.destination(destination, format)
    typed = files.expanded(destination)
    suffix = os.path.splitext(typed)[1].lower()
    if files.is_folder(typed):
        return target
    mismatch = f"{target.path} will be a {target.format} save, whatever its name says"
    if suffix in targets.suffixes():
        warn(f"{mismatch}; convert moves only weights, and `baselines-ckpt export` writes a network that runs")
    elif suffix in _FOREIGN_SUFFIXES:
        warn(f"{mismatch}; convert writes no {suffix} files, only {', '.join(formats.WRITABLE)}")
    return target


def edited(
    weights: Checkpoint, policy_only: bool, rename: Mapping[str, str] | None, like: Checkpoint | None
) -> Checkpoint:
    if weights.left_out:
        names = ", ".join(map(repr, weights.left_out))
        warn(f"left out what is not a numeric array in {weights.path}: {names}")
    if like is not None and not weights.named:
        weights = named_like(weights, like)
    if rename:
        weights = matching.renamed(weights, rename)
    return roles.policy_part(weights) if policy_only else weights
