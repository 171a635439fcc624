"""Convert every save below a folder into the same place below another."""

from __future__ import annotations

import os
from typing import Callable, Iterator, NamedTuple

from .. import formats
from ..checkpoint import Checkpoint
from ..errors import CheckpointError, NoWeights
from ..formats import locate, other_files, rllib
from ..formats.tf_checkpoint import INDEX, MEMBER, META, state_file, v1
from ..storage import background, files

CONVERTED, DONE, NO_SAVE, FAILED = "converted", "already done", "without weights", "failed"


class Outcome(NamedTuple):
    status: str
    reason: str = ""


class Tree:
    """The files below ``source``, a checkpoint's counted as one, and their conversion."""

    def __init__(self, source: str, destination: str, format: str) -> None:
        self._source = files.expanded(source)
        self._destination = files.expanded(destination)
        self._format = format
        background.wait_for(self._source)
        if not files.is_folder(self._source):
            raise CheckpointError(f"{self._source} is not a folder; --recursive needs one")
        top, output = files.resolved(self._source), files.resolved(self._destination)
        if files.join(top, "").startswith(files.join(output, "")):
            raise CheckpointError(f"{self._destination} holds the sources, which must not change; name a new folder")
        self.files = list(self._walk())
        # Each real path that is spoken for, and the source that it belongs to.
        self._owners = {files.resolved(file): file for file in self.files}

    def _walk(self) -> Iterator[str]:
        unreadable: list[OSError] = []
        output = files.resolved(self._destination)
        for folder, below, names in files.walk(self._source, unreadable.append):
            below[:] = sorted(name for name in below if files.resolved(files.join(folder, name)) != output)
            if rllib.claims(folder):
                below.clear()
                yield folder
            else:
                yield from _saves_among(folder, names)
        for error in unreadable:
            yield error.filename  # to be reported as a failure

    def convert(
        self,
        file: str,
        read: Callable[[str], Checkpoint],
        store: Callable[[formats.Destination, Checkpoint], None],
        again: bool = False,
    ) -> Outcome:
        """With ``again``, a target that already holds the weights is stored too."""
        try:
            weights, target = read(file), self._target(file)
            owner = self._owners.setdefault(files.resolved(target.file), file)
            if owner != file or files.resolved(file) == files.resolved(target.file):
                raise CheckpointError(f"{target.path} belongs to {owner}; convert {weights.path} by itself")
            if not again and _holds(target, weights):
                return Outcome(DONE)
            store(target, weights)
            if not _holds(target, weights):
                raise CheckpointError(f"{target.path} does not read back as it was written; keep {weights.path}")
        except CheckpointError as error:
            return Outcome(NO_SAVE if isinstance(error, NoWeights) else FAILED, str(error))
        except MemoryError:
            return Outcome(FAILED, f"converting {file} takes more memory than there is")
        return Outcome(CONVERTED)

    def _target(self, file: str) -> formats.Destination:
        name = locate.shown(file)[len(files.join(self._source, "")) :] or locate.NAME_IN_FOLDER
        suffix = formats.WRITABLE[self._format]
        if not name.endswith(suffix):
            name += suffix
        return formats.Destination(files.join(self._destination, name), self._format)


def _saves_among(folder: str, names: list[str]) -> list[str]:
    saves = {_save_of(files.join(folder, name)) for name in names}
    # The folder's newest checkpoint goes last, so that it is the newest in the copy too.
    newest = locate.newest_in(folder)
    return sorted(filter(None, saves), key=lambda save: (save in newest, save))


def _save_of(path: str) -> str | None:
    """The file by which a save is known. A checkpoint's data asks for its index, so that a lost one is reported."""
    if other_files.is_bookkeeping(path):
        return None
    member = MEMBER.fullmatch(path)
    if member and not path.endswith(META):
        return member["prefix"] + INDEX
    if member or (os.path.basename(path) == state_file.NAME and state_file.is_one(path)):
        return None
    if files.is_file(path):
        return v1.first_shard(path)
    return path if os.path.islink(path) else None  # a broken link is reported


def _holds(target: formats.Destination, weights: Checkpoint) -> bool:
    try:
        return formats.read_exactly(target.file) == weights
    except CheckpointError:
        return False
