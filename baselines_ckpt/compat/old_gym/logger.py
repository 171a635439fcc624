"""gym's logger: `print` and `warnings.warn` behind a threshold."""

from __future__ import annotations

import warnings

import gymnasium

DEBUG, INFO, WARN, ERROR, DISABLED = 10, 20, 30, 40, 50
MIN_LEVEL = WARN


def set_level(level: int) -> None:
    global MIN_LEVEL
    MIN_LEVEL = level
    gymnasium.logger.min_level = level


setLevel = set_level


def debug(msg: str, *args: object) -> None:
    if MIN_LEVEL <= DEBUG:
        print("DEBUG:", msg % args)


def info(msg: str, *args: object) -> None:
    if MIN_LEVEL <= INFO:
        print("INFO:", msg % args)


def warn(msg: str, *args: object) -> None:
    if MIN_LEVEL <= WARN:
        warnings.warn("WARN: " + msg % args, stacklevel=2)


def error(msg: str, *args: object) -> None:
    if MIN_LEVEL <= ERROR:
        print("ERROR:", msg % args)
