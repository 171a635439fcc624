"""How both command lines report: an error or a warning is a line, not a traceback."""

from __future__ import annotations

import argparse
import os
import sys
import warnings
from typing import Any, Callable

from .errors import CheckpointError, CheckpointWarning

TROUBLE = 2  # as diff(1) and argparse have it


def printable(text: str) -> str:
    """Escape what a terminal would act on, and leave every language's letters alone."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def rename_pair(text: str) -> tuple[str, str]:
    old, equals, new = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not OLD=NEW")
    return old, new


def run(command: Callable[[], int]) -> int:
    """The command's exit status."""
    stock = warnings.formatwarning

    def one_line(message: Any, category: type[Warning], *place: Any, **options: Any) -> str:
        ours = issubclass(category, CheckpointWarning)
        return f"warning: {printable(str(message))}\n" if ours else stock(message, category, *place, **options)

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
        warnings.formatwarning = stock
