"""How both command lines report: an error or a warning is a line, not a traceback."""

from __future__ import annotations

import logging
import os
import sys
import warnings
from typing import Callable

from ..errors import CheckpointError, CheckpointWarning, printable

TROUBLE = 2  # as diff(1) and argparse have it

_LOG_LEVELS = ("TF_CPP_MIN_LOG_LEVEL", "TF_CPP_MAX_VLOG_LEVEL", "TF_CPP_VMODULE")


def quieten_tensorflow(*, deprecations: bool = True) -> None:
    """As it starts, it lists the devices and instructions that it lacks, some as errors. The user's level holds."""
    if not any(name in os.environ for name in _LOG_LEVELS):
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
        if deprecations:
            logging.getLogger("tensorflow").setLevel(logging.ERROR)


def run(command: Callable[[], int]) -> int:
    """The command's exit status."""
    usual_format = warnings.formatwarning

    def one_line(
        message: Warning | str, category: type[Warning], filename: str, lineno: int, line: str | None = None
    ) -> str:
        if issubclass(category, CheckpointWarning):
            return f"warning: {printable(str(message))}\n"
        return usual_format(message, category, filename, lineno, line)

    warnings.formatwarning = one_line
    try:
        return command()
    except CheckpointError as error:
        print("error: " + "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return TROUBLE
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return TROUBLE
    finally:
        warnings.formatwarning = usual_format
