"""Say what a file is, when it is no save."""

from __future__ import annotations

import re

from ..errors import CheckpointError, NoWeights

_KNOWN = {
    rb"\Z": "it is an empty file; if it was to be a save, use another copy",
    rb"(?i)\s*<(!doctype|html)": "it is a web page; download the raw file instead",
    rb"(?s).{12}\x09.{8}\x1a.brain\.Event": "it is a TensorBoard log, which holds no weights",
    rb"\x89HDF": "it is an HDF5 file, as Keras saves; open it with Keras",
    rb"\x93NUMPY": "it is a single NumPy array; open it with numpy.load",
    rb"[^\x00-\x08\x0e-\x1a]*\Z": "it is a text file, such as a log, and holds no weights",
}


def refusal(head: bytes) -> CheckpointError:
    """The error for a file that starts like this, and that no format recognises."""
    if head.startswith(b"version https://git-lfs"):  # a save that is missing, which a bulk conversion must report
        return CheckpointError("it is a Git LFS pointer; run git lfs pull to get the save itself")
    for pattern, description in _KNOWN.items():
        if re.match(pattern, head):
            return NoWeights(description)
    return NoWeights("it is in no format that baselines_ckpt reads; docs/formats.md lists those")
