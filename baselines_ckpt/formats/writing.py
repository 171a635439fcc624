"""Choose the format and the name of a save, and write it."""

from __future__ import annotations

import os
from typing import Any, Mapping, NamedTuple

from ..checkpoint import Checkpoint, PathLike
from ..errors import CheckpointError
from ..storage import atomic
from . import ckpt, joblib, locate, safetensors, state_dict, torch
from .locate import WRITABLE

_ENCODERS = {"joblib": joblib.encode, "safetensors": safetensors.encode, "torch": torch.encode}
_BY_SUFFIX = {".pth": "torch", **{suffix: name for name, suffix in WRITABLE.items()}}
_VARIABLE = "BASELINES_CKPT_SAVE_FORMAT"
_configured: str | None = None


class Destination(NamedTuple):
    path: str
    format: str

    @property
    def file(self) -> str:
        """The save as ``locate`` knows it."""
        return self.path + ckpt.INDEX if self.format == "ckpt" else self.path


def configure(save_format: str | None = None) -> None:
    """Set the format of every later save whose call names none. None goes back to BASELINES_CKPT_SAVE_FORMAT.

    >>> baselines_ckpt.configure(save_format="ckpt")
    """
    global _configured
    _configured = known_format(save_format)


def write(path: PathLike, weights: Mapping[str, Any], format: str | None = None) -> str:
    """Save any mapping of names to arrays, atomically. Return the path written.

    >>> baselines_ckpt.write("policy.safetensors", {"pi/w": np.zeros((4, 2))})
    """
    if not isinstance(weights, Mapping):
        raise CheckpointError(f"cannot write a {type(weights).__name__}; pass a mapping of names to arrays")
    target = destination(path, format)
    store(target, weights if isinstance(weights, Checkpoint) else Checkpoint(weights))
    return target.path


def known_format(format: str | None, origin: str = "") -> str | None:
    name = None if format is None else str(format).strip().lower()
    if name is not None and name not in WRITABLE:
        raise CheckpointError(f"unknown format {format!r}{origin}; choose from {', '.join(WRITABLE)}")
    return name


def _suffix_format(path: PathLike) -> str | None:
    typed = locate.expanded(path)
    if ckpt.MEMBER.fullmatch(typed) and ".ckpt" in os.path.basename(typed):
        return "ckpt"
    return _BY_SUFFIX.get(os.path.splitext(typed)[1].lower())


def chosen_format(path: PathLike, format: str | None) -> str | None:
    """The format that the call, the configuration or the suffix asks for, in that order."""
    return (
        known_format(format)
        or _configured
        or known_format(os.environ.get(_VARIABLE) or None, f" in {_VARIABLE}")
        or _suffix_format(path)
    )


def destination(path: PathLike, format: str | None = None, default: str = "joblib") -> Destination:
    """Where a save goes. ``default`` is what stock Baselines would write, under the very name that it would use."""
    chosen, name = chosen_format(path, format), locate.expanded(path)
    format = chosen or default
    as_stock_saver = format == "ckpt" and not chosen  # which writes beside a folder of the same name
    if os.path.basename(name) in ("", ".", "..") or (os.path.isdir(name) and not as_stock_saver):
        return Destination(os.path.join(name, locate.NAME_IN_FOLDER + WRITABLE[format]), format)
    if chosen == "ckpt":
        member = ckpt.MEMBER.fullmatch(name)
        name = member["prefix"] if member else name
        name += "" if name.lower().endswith(".ckpt") else ".ckpt"
    return Destination(name, format)


def check_writable(target: Destination) -> None:
    """Fail now if a later ``store`` would for want of a folder, of permission or of a library."""
    with atomic.locked(target.file):
        (ckpt if target.format == "ckpt" else atomic).check_replaceable(target.path)
    if target.format == "torch":
        state_dict.import_torch()


def store(target: Destination, weights: Checkpoint, meta_graph: bytes | None = None, overwrite: bool = True) -> None:
    if not weights:
        raise CheckpointError(f"there are no weights to save to {target.path}")
    if target.format == "ckpt":
        ckpt.write(target.path, weights, meta_graph, overwrite)
    else:
        chunks = _ENCODERS[target.format](weights)
        atomic.write(
            target.path,
            joblib.compressed_as_named(chunks, target.path) if target.format == "joblib" else chunks,
            overwrite,
        )
