"""The writers of Baselines' logger, as ``training.logs`` needs them."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from typing_extensions import Protocol


class _Writer(Protocol):
    """Each kind has only some of these: TensorBoard's has ``step``, the others ``file``, and the CSV's ``keys``."""

    file: TextIO
    keys: list[str]
    step: int


class OpenLogs:
    def __init__(self, folder: str, writers: list[_Writer]) -> None:
        self.folder = os.path.abspath(folder)
        self._writers = writers

    @classmethod
    def current(cls) -> OpenLogs | None:
        """None if Baselines logs to no folder."""
        logger = sys.modules.get("baselines.logger")
        if logger is None or not logger.get_dir():
            return None
        return cls(logger.get_dir(), logger.Logger.CURRENT.output_formats)

    @property
    def tensorboard_step(self) -> int:
        return max((writer.step for writer in self._writers if hasattr(writer, "step")), default=1)

    @tensorboard_step.setter
    def tensorboard_step(self, step: int) -> None:
        for writer in self._writers:
            if hasattr(writer, "step"):
                writer.step = step

    def reopen(self, name: str) -> None:
        for writer in self._writers:
            path = getattr(getattr(writer, "file", None), "name", None)
            if os.path.basename(str(path)) != name:
                continue
            if hasattr(writer, "keys"):
                writer.file.seek(0)
                writer.keys = writer.file.readline().rstrip("\n").split(",")
            writer.file.seek(0, os.SEEK_END)
