"""gym's exceptions. Those that Gymnasium kept are its own, so one `except` catches them from either."""

from __future__ import annotations

from gymnasium.error import (  # noqa: F401
    DependencyNotInstalled,
    DeprecatedEnv,
    Error,
    InvalidAction,
    ResetNeeded,
    UnregisteredEnv,
    UnsupportedMode,
)

from ...errors import CheckpointError

Unregistered = UnregisteredEnv


class UnseedableEnv(Error):
    """The env cannot be seeded."""


class ResetNotAllowed(Exception):
    """An episode that is being monitored must end before the next begins."""


class VideoRecorderError(Error):
    """A video cannot be written."""


class InvalidFrame(Error):
    """A frame does not fit its video."""


class DoubleWrapperError(Error):
    """An env has the same wrapper twice."""


class MissingExtra(CheckpointError, DependencyNotInstalled):
    """An env's package is missing. Old code catches this as gym's error, and our commands as ours."""


class NoSuccessor(CheckpointError, DeprecatedEnv):
    """gym had this env, and Gymnasium has nothing like it."""
