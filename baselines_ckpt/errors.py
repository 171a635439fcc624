"""The package's errors and its one warning."""

from __future__ import annotations

import importlib
import warnings
from typing import Any, Sequence


class CheckpointError(Exception):
    """Base of every error that a file, a path or a missing library can cause. The message names the remedy."""


class NoWeights(CheckpointError):
    """A file that is no save, as opposed to a damaged one."""


class CheckpointWarning(UserWarning):
    """The call succeeded, but perhaps not as its caller assumed."""


def warn(message: str) -> None:
    warnings.warn(message, CheckpointWarning, stacklevel=2)


def abridged(items: Sequence[str], limit: int, separator: str = ", ") -> str:
    """The first few items of a list in a message, and how many are left out."""
    return separator.join(items[:limit]) + (f" and {len(items) - limit} more" if len(items) > limit else "")


def printable(text: str) -> str:
    """Escape what a terminal would act on, and leave every language's letters alone."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def require(module: str, *, extra: str, purpose: str) -> Any:
    """Import an optional dependency, or say which extra of this package brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CheckpointError(
            f"{purpose} needs {module.partition('.')[0]} ({error}); "
            f"run pip install '.[{extra}]' in your clone of baselines_ckpt"
        ) from error
