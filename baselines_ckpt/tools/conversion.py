"""Turn a save into another format."""

from __future__ import annotations

from typing import Mapping

from .. import formats
from ..checkpoint import Checkpoint, PathLike
from ..errors import warn
from ..live import matching
from ..network import roles
from .naming import named_like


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
    target = formats.destination(destination, format)
    weights = edited(formats.read(source, policy), policy_only, rename, None if like is None else formats.read(like))
    formats.store(target, weights, overwrite=force)
    return target.path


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
