"""Keep a save under a second name before it is overwritten."""

from __future__ import annotations

import re

from ..errors import CheckpointError
from ..storage import atomic, files
from .tf_checkpoint import INDEX
from .writing import Destination

# What follows a save's name in the names of its files. They are told by name, so that a damaged save is kept too.
_CHECKPOINT_MEMBER = re.compile(r"|\.index|\.meta|(\.data)?-\d{5}-of-\d{5}")
_FILE_OR_COMPANION = re.compile(r"|_\d{2,}\.npy(\.z)?")  # joblib before 0.10 kept each array in a file of its own


def set_aside(target: Destination, new_path: str) -> str:
    """Give the whole save at ``target`` the name ``new_path`` too, and return that. Nothing is replaced or removed.

    The two may share their bytes through hard links, so replace the original with ``store``, and never in place.
    """
    with atomic.locked(target.file):
        suffixes = _suffixes(target.path, target.format)
        if not suffixes:
            raise CheckpointError(f"there is no save at {target.path} to set aside")
        if files.exists(new_path) or _suffixes(new_path, target.format):
            raise CheckpointError(f"cannot keep {target.path} as {new_path}, which exists; choose another name")
        # The file by which a save is found goes last, so that a kill never leaves half a save on view.
        suffixes.sort(key=lambda suffix: suffix in ("", INDEX))
        made = []
        try:
            for suffix in suffixes:
                atomic.duplicate(target.path + suffix, new_path + suffix)
                made.append(new_path + suffix)
        except OSError:
            for path in reversed(made):
                atomic.discard(path)
            raise
    return new_path


def _suffixes(path: str, format: str) -> list[str]:
    pattern = _CHECKPOINT_MEMBER if format == "ckpt" else _FILE_OR_COMPANION
    suffixes = [file[len(path) :] for file in files.starting_with(path)]
    return [suffix for suffix in suffixes if pattern.fullmatch(suffix) and files.is_file(path + suffix)]
