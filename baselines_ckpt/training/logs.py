"""Carry Baselines' log files over a resume.

Baselines empties them when it opens them, which is before a script's ``Run`` can know of it, and for monitor files in
other processes. So each save of a run leaves a copy in the log folder, and records how many lines each file had. A
resume puts that many back. What was logged after the save is dropped, as those steps are about to be done again.
"""

from __future__ import annotations

import contextlib
import io
import os
import re
import shutil
import tarfile
from pathlib import Path
from typing import Any, Mapping, NamedTuple

from typing_extensions import Protocol

from ..errors import warn
from ..storage import atomic

_COPY = ".logs-at-last-save.tar"
_LOG = re.compile(r"progress[^/\\]*\.(csv|json)|log[^/\\]*\.txt|[^/\\]*monitor\.csv")
_EARLIER_MONITOR = re.compile(r"until-\d+\..*monitor\.csv")
_EVENTS = "tb*/events.*"


class Logger(Protocol):
    """The writers that this process has open in a log folder."""

    folder: str
    #: The number that TensorBoard's next row gets.
    tensorboard_step: int

    def reopen(self, name: str) -> None:
        """Go on at the end of this file, whose content has been replaced."""


class Mark(NamedTuple):
    """How far each log was written at some moment."""

    sizes: Mapping[str, int]
    tensorboard_step: int


def mark(logger: Logger) -> Mark:
    """It reads no log, and so can be taken after every update."""
    sizes = {}
    with contextlib.suppress(OSError):
        for name in filter(_LOG.fullmatch, os.listdir(logger.folder)):
            sizes[name] = os.path.getsize(os.path.join(logger.folder, name))
    return Mark(sizes, logger.tensorboard_step)


def keep(logger: Logger, run_id: str, mark: Mark | None = None) -> dict[str, Any]:
    """Copy the logs. Return what a save must record to get them back as they were at ``mark``, or else are now."""
    logs = _read_logs(logger.folder)
    _write_copy(logger.folder, logs, run_id)
    sizes, tensorboard_step = mark or Mark({name: len(log) for name, log in logs.items()}, logger.tensorboard_step)
    lines = {name: content.count(b"\n", 0, sizes.get(name, 0)) for name, content in logs.items()}
    return {"folder": logger.folder, "lines": lines, "tensorboard_step": tensorboard_step}


def keep_if_uncopied(folder: str) -> None:
    """For the logs of the first release, which has left no copy."""
    if os.path.isdir(folder) and not os.path.exists(os.path.join(folder, _COPY)):
        _write_copy(folder, _read_logs(folder), "")


def restore_all(logger: Logger, step: int) -> None:
    """Put back whatever was copied here last, for want of a save that says how much."""
    _put_back(logger, _read_copy(logger.folder, None), step)


def restore(logger: Logger, recorded: Mapping[str, Any], run_id: str, step: int) -> None:
    """Put the logs back as they were at a save. The log folder may be a new one, or may have been moved."""
    earlier_folder, lines = str(recorded["folder"]), recorded["lines"]
    copies = _read_copy(logger.folder, run_id) if earlier_folder == logger.folder else {}
    copies = copies or _read_copy(earlier_folder, run_id) or _read_copy(logger.folder, run_id)
    if lines and not copies:
        warn(f"the logs start at step {step}, as the earlier ones are no longer in {earlier_folder}")
    logs = {}
    for name in copies.keys() & lines.keys():
        logs[name] = b"".join(copies[name].splitlines(keepends=True)[: lines[name]])
    _put_back(logger, logs, step)

    for events in Path(earlier_folder).glob(_EVENTS):  # TensorBoard's files are never emptied
        here = Path(logger.folder, events.parent.name, events.name)
        if here.parent.is_dir() and not here.exists():
            shutil.copyfile(events, here)
    logger.tensorboard_step = int(recorded["tensorboard_step"])


def _put_back(logger: Logger, logs: Mapping[str, bytes], step: int) -> None:
    if not logs:
        return
    present = _read_logs(logger.folder)
    for name in present.keys() - logs.keys():
        if _EARLIER_MONITOR.fullmatch(name):  # of steps that are about to be done again
            atomic.discard(os.path.join(logger.folder, name))

    for name, content in logs.items():
        if present.get(name, b"").startswith(content):  # nobody has emptied it
            continue
        if name.endswith("monitor.csv") and not _EARLIER_MONITOR.fullmatch(name):
            # An env's process has the file open. Baselines reads all the monitor files of a folder as one.
            has_episodes = content.count(b"\n") > 2
            if has_episodes:
                atomic.write(os.path.join(logger.folder, f"until-{step}.{name}"), [content])
            continue
        since = b"" if name.endswith(".csv") else present.get(name, b"")
        Path(logger.folder, name).write_bytes(content + since)  # in place, as the logger has it open
        logger.reopen(name)


def _read_logs(folder: str) -> dict[str, bytes]:
    """The whole lines of each log. Another rank may be writing one."""
    logs = {}
    for file in Path(folder).iterdir():
        if _LOG.fullmatch(file.name) and file.is_file():
            content = file.read_bytes()
            logs[file.name] = content[: content.rfind(b"\n") + 1]
    return logs


def _write_copy(folder: str, logs: Mapping[str, bytes], run_id: str) -> None:
    if not logs:
        return
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.PAX_FORMAT, pax_headers={"run": run_id}) as archive:
        for name, log in logs.items():
            member = tarfile.TarInfo(name)
            member.size = len(log)
            archive.addfile(member, io.BytesIO(log))
    atomic.write(os.path.join(folder, _COPY), [content.getbuffer()])


def _read_copy(folder: str, run_id: str | None) -> dict[str, bytes]:
    """The logs that this run, or with None any run, has copied in a folder."""
    logs = {}
    with contextlib.suppress(OSError, tarfile.TarError), tarfile.open(os.path.join(folder, _COPY), "r:") as archive:
        if run_id is None or (archive.pax_headers or {}).get("run") == run_id:
            for member in archive:
                log = archive.extractfile(member) if member.isfile() and _LOG.fullmatch(member.name) else None
                if log is not None:
                    logs[member.name] = log.read()
    return logs
