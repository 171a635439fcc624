"""From a path as someone typed it to the one save that it means.

A save is known here by one file: a checkpoint by its ``.index``, a sharded V1 checkpoint by its first shard, and any
other by itself.
"""

from __future__ import annotations

import difflib
import logging
import os

from ..checkpoint import PathLike
from ..errors import CheckpointError, abridged, warn
from . import ckpt, ckpt_v1, kinds, rllib, state_file

#: Each format that we write, with the suffix that stands for it.
WRITABLE = {"joblib": ".joblib", "ckpt": ".ckpt", "safetensors": ".safetensors", "torch": ".pt"}
NAME_IN_FOLDER = "model"
_LISTED = 8


def expanded(path: PathLike) -> str:
    try:
        typed = os.fsdecode(path)
    except TypeError as error:
        raise CheckpointError(f"{path!r} is not a path; pass a string or a Path") from error
    if not typed or "\0" in typed:
        raise CheckpointError(f"{typed!r} is not a path; name a file or a folder")
    return os.path.expanduser(typed)


def shown(file: str) -> str:
    """A save as people name it: a checkpoint by its prefix."""
    return file[: -len(ckpt.INDEX)] if file.endswith(ckpt.INDEX) else file


def find(path: str) -> str:
    """The save that answers to ``path``. An exact name wins, and otherwise the newest."""
    exact, others = _answers(path)
    found = list(dict.fromkeys(exact + sorted(others, key=_age)))
    if not found:
        raise CheckpointError(_not_found(path))
    for other in found[1:]:
        choice = f"took {_described(found[0])}; {_described(other)} also answers to {path}"
        if _age(other) < _age(found[0]):
            warn(f"{choice}, and is newer")
        else:
            logging.getLogger(__name__).warning(choice)
    return found[0]


def saves_in(folder: str) -> list[str]:
    """The files in a folder that look like saves. Only their first and last bytes are read."""
    try:
        names = sorted(os.listdir(folder or "."))
    except OSError:
        return []
    files = (os.path.join(folder, name) for name in names if not name.endswith(".partial"))
    return [file for file in files if os.path.isfile(file) and _looks_like_a_save(file)]


def newest_in(folder: str) -> list[str]:
    """The save that the folder's ``checkpoint`` file names, if there is one."""
    state = os.path.join(folder, state_file.NAME)
    return _named_by_state(state) if is_state_file(state) else []


def _looks_like_a_save(file: str) -> bool:
    if ckpt.MEMBER.fullmatch(file):
        return file.endswith(ckpt.INDEX)
    try:
        return kinds.decoder(file) is not None and ckpt_v1.first_shard(file) == file
    except OSError:
        return True  # so that whoever reads it reports why that fails


def _answers(path: str) -> tuple[list[str], list[str]]:
    if is_state_file(path):
        return _named_by_state(path) or _only_save(os.path.dirname(path)), []
    member = ckpt.MEMBER.fullmatch(path)
    if member and _at(member["prefix"], ckpt.INDEX):
        return [member["prefix"] + ckpt.INDEX], []
    if member and os.path.isfile(path) and not kinds.decoder(path):
        # The .meta of a V1 checkpoint, or a member that has lost its index.
        return _at(member["prefix"], "") or ckpt_v1.sharded_at(member["prefix"]), []
    exact, others = _at(path, "", ckpt.INDEX), _suffixed(path)
    if path.endswith(".ckpt") and not exact + others:
        others = _at(path[: -len(".ckpt")], ckpt.INDEX)
    if os.path.isdir(path) and rllib.claims(path):
        exact.insert(0, path)
    elif os.path.isdir(path):
        others += _in_folder(path, alone=not exact + others)
    return exact, others if exact or others else ckpt_v1.sharded_at(path)  # last, as it lists the folder


def _in_folder(folder: str, alone: bool) -> list[str]:
    named, default = newest_in(folder), os.path.join(folder, NAME_IN_FOLDER)
    defaults = _at(default, "", ckpt.INDEX) + _suffixed(default)
    found = named + [file for file in defaults if not (named and file.endswith(ckpt.INDEX))]
    return found or (_only_save(folder) if alone else [])


def _named_by_state(path: str) -> list[str]:
    folder = os.path.dirname(path)
    places = state_file.newest(path)
    found = [file for place in places for file in _at(place, ckpt.INDEX, "") or ckpt_v1.sharded_at(place)]
    # A copy whose files were renamed must not lead back to the original.
    elsewhere = found and os.path.dirname(found[0]) != folder
    return [] if elsewhere and saves_in(folder) else found[:1]


def _only_save(folder: str) -> list[str]:
    saves = saves_in(folder)
    if len(saves) > 1:
        raise CheckpointError(f"{folder or '.'} holds {len(saves)} saves; name one of them: {_listed(saves)}")
    return saves


def is_state_file(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK) and state_file.claims(kinds.head(path))


def _at(path: str, *suffixes: str) -> list[str]:
    return [path + suffix for suffix in suffixes if os.path.isfile(path + suffix)]


def _suffixed(path: str) -> list[str]:
    return _at(path, ".ckpt" + ckpt.INDEX, *WRITABLE.values())


def _age(file: str) -> int:
    return -os.stat(file).st_mtime_ns


def _described(file: str) -> str:
    return f"the checkpoint {shown(file)}" if file.endswith(ckpt.INDEX) else file


def _not_found(path: str) -> str:
    member = ckpt.MEMBER.fullmatch(path)
    prefix = member["prefix"] if member else path
    if _at(prefix, ckpt.META, ckpt.DATA) or (member and os.path.isfile(path)):
        return f"{prefix}{ckpt.INDEX} is missing, and a checkpoint cannot be read without it; copy all of its files"
    folder = path
    while folder and not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    saves = saves_in(folder)
    saves.sort(key=lambda save: -difflib.SequenceMatcher(None, shown(save), path).quick_ratio())
    nearby = f"saves nearby: {_listed(saves)}" if saves else f"{os.path.abspath(folder)} holds none, so check the path"
    return f"there is no save at {path}; {nearby}"


def _listed(saves: list[str]) -> str:
    return abridged([shown(save) for save in saves], _LISTED)
