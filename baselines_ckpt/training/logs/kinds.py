"""The kinds of file in Baselines' log folder, and what this process knows of those that it writes."""

from __future__ import annotations

import re
from typing import NamedTuple

_LOG = re.compile(r"progress[^/\\:]*\.(csv|json)|log[^/\\:]*\.txt|[^/\\:]*monitor\.csv")
_OF_ANOTHER_RANK = re.compile(r"-rank\d+\.\w+$")
#: Starts the name of a file that a resume has put back beside a new one. Version 1 of the copy wrote ``until``.
EARLIER = re.compile(r"^(?:earlier|until)-(\d+)\.")


class Position(NamedTuple):
    """How far a log is written."""

    size: int
    #: Of this process's progress.csv, which is rewritten whenever it gains a column: its first line, without the
    #: line's end, and the number of lines added since some moment.
    columns: bytes | None = None
    rows: int = 0


def is_log(name: str) -> bool:
    return bool(_LOG.fullmatch(name))


def is_monitor(name: str) -> bool:
    return name.endswith("monitor.csv")


def is_foreign(name: str) -> bool:
    """Whether an env or another rank writes it. Nobody can move their place in the file."""
    return is_log(name) and not EARLIER.match(name) and (is_monitor(name) or bool(_OF_ANOTHER_RANK.search(name)))


def lines_of_head(name: str) -> int:
    return 2 if is_monitor(name) else int(name.endswith(".csv"))
