"""Carry adoption into the Python processes that a program starts.

A forked worker inherits it. One that starts afresh (multiprocessing's spawn, joblib, `subprocess`, `mpirun`) imports
the user's code before any of ours could run. So the environment names what is adopted, and puts a `sitecustomize`
module on the path, which Python imports as it starts.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Iterator

from . import hooks
from .adoption import adopted
from .stack import LEGACY

_VARIABLE = "BASELINES_CKPT_ADOPTED"
_STARTUP_FOLDER = str(Path(__file__).resolve().parent.parent / "startup")


def pass_on_adoption() -> None:
    os.environ[_VARIABLE] = json.dumps(
        {"prefix": sys.prefix, "packages": sorted(adopted.packages), "whole_program": adopted.whole_program}
    )
    _put_startup_on_path()


@contextlib.contextmanager
def starting_with_us() -> Iterator[None]:
    """The children of this block run our `sitecustomize`, even if nothing is adopted."""
    before = os.environ.get("PYTHONPATH")
    _put_startup_on_path()
    ours = os.environ["PYTHONPATH"]
    try:
        yield
    finally:
        if _VARIABLE not in os.environ and os.environ.get("PYTHONPATH") == ours:
            del os.environ["PYTHONPATH"]
            if before is not None:
                os.environ["PYTHONPATH"] = before


def _put_startup_on_path() -> None:
    path = os.environ.get("PYTHONPATH")
    if not path:
        os.environ["PYTHONPATH"] = _STARTUP_FOLDER
    elif _STARTUP_FOLDER not in path.split(os.pathsep):
        os.environ["PYTHONPATH"] = _STARTUP_FOLDER + os.pathsep + path


def inherit_adoption() -> None:
    if LEGACY:
        return
    inherited = json.loads(os.environ[_VARIABLE])
    if inherited["whole_program"]:
        hooks.adopt_whole_program()
    hooks.adopt(inherited["packages"])
