"""Keep on the local disk a trained model that could not be saved to its URL."""

from __future__ import annotations

import contextlib
import os
import tempfile
from typing import Callable, Iterator

from ..errors import CheckpointError, Unreachable


@contextlib.contextmanager
def kept_on_failure(url: str, save_to: Callable[[str], str]) -> Iterator[None]:
    """If the block cannot reach ``url``, call ``save_to`` with a local path, and add its result to the error."""
    try:
        yield
    except Unreachable as error:
        for parent in (os.curdir, None):  # None is the system's temporary folder, which may not outlive the job
            try:
                folder = os.path.abspath(tempfile.mkdtemp(prefix="unsent-", dir=parent))
                kept = save_to(os.path.join(folder, os.path.basename(url)))
            except (OSError, CheckpointError):
                continue
            raise Unreachable(f"{error}. The save is kept on this machine, as {kept}") from None
        raise
