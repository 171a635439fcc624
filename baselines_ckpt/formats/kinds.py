"""Tell what a file is from its content. A new single-file format is one row here."""

from __future__ import annotations

import re
from typing import Callable

from ..checkpoint import Checkpoint
from ..errors import CheckpointError, NoWeights
from . import ckpt, ckpt_v1, pickled, safetensors, stable_baselines, torch

Decoder = Callable[[memoryview, str], Checkpoint]

# A safetensors file can start with any four bytes, and torch's files are zips or pickles, so those two come first.
_FORMATS: list[tuple[Callable[[bytes], bool], Decoder]] = [
    (safetensors.claims, safetensors.decode),
    (torch.claims, torch.decode),
    (stable_baselines.claims, stable_baselines.decode),
    (pickled.claims, pickled.decode),
]
_OTHER = {
    rb"\Z": "it is an empty file; if it was to be a save, use another copy",
    rb"(?i)\s*<(!doctype|html)": "it is a web page; download the raw file instead",
    rb"(?s).{12}\x09.{8}\x1a.brain\.Event": "it is a TensorBoard log, which holds no weights",
    rb"\x89HDF": "it is an HDF5 file, as Keras saves; open it with Keras",
    rb"\x93NUMPY": "it is a single NumPy array; open it with numpy.load",
    rb"[^\x00-\x08\x0e-\x1a]*\Z": "it is a text file, such as a log, and holds no weights",
}


def head(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(512)


def decoder(path: str) -> Decoder | None:
    start = head(path)
    found = next((decode for claims, decode in _FORMATS if claims(start)), None)
    return found or (ckpt_v1.decode if ckpt.is_table(path) else None)


def refusal(path: str) -> CheckpointError:
    """The error that names a file which is no save."""
    start = head(path)
    if start.startswith(b"version https://git-lfs"):  # a save that is missing, which a bulk conversion must report
        return CheckpointError("it is a Git LFS pointer; run git lfs pull to get the save itself")
    known = (text for pattern, text in _OTHER.items() if re.match(pattern, start))
    return NoWeights(next(known, "it is in no format that baselines_ckpt reads; docs/formats.md lists those"))
