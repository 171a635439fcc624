"""Record an env's frames as an MP4 file, with a JSON file of metadata beside it."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .....protocols.gym import Env
from ... import error
from ..images import opencv

if TYPE_CHECKING:
    from cv2 import VideoWriter


class VideoRecorder:
    """Does nothing for an env that has no `rgb_array` mode."""

    def __init__(
        self,
        env: Env,
        path: str | None = None,
        metadata: dict[str, Any] | None = None,
        enabled: bool = True,
        base_path: str | None = None,
    ) -> None:
        self.env = env
        self.metadata = {**(metadata or {}), "content_type": "video/mp4"}
        self.frames_per_sec = env.metadata.get("video.frames_per_second", 30)
        self.last_frame: np.ndarray | None = None
        self._writer: VideoWriter | None = None
        modes = env.metadata.get("render.modes") or env.metadata.get("render_modes", ())
        self.enabled = enabled and "rgb_array" in modes
        if not self.enabled:
            return
        if base_path is not None:
            path = f"{base_path}.mp4"
        elif path is None:
            path = os.path.join(tempfile.mkdtemp(), "video.mp4")
        self.path = os.fspath(path)
        self.metadata_path = os.path.splitext(self.path)[0] + ".meta.json"

    @property
    def functional(self) -> bool:
        return self.enabled

    def capture_frame(self) -> None:
        if not self.enabled:
            return
        frame = self.env.render(mode="rgb_array")
        if frame is None:
            return
        cv2 = opencv()
        if self._writer is None:
            height, width, _ = frame.shape
            codec = cv2.VideoWriter_fourcc(*"mp4v")
            self._writer = cv2.VideoWriter(self.path, codec, self.frames_per_sec, (width, height))
            if not self._writer.isOpened():
                raise error.VideoRecorderError(f"cannot write {self.path}; check its folder, and that it ends in .mp4")
        elif self.last_frame is not None and frame.shape != self.last_frame.shape:
            raise error.InvalidFrame(f"a frame of shape {frame.shape} does not fit a video of {self.last_frame.shape}")
        self.last_frame = frame
        self._writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
            self._writer = None
            Path(self.metadata_path).write_text(json.dumps(self.metadata))
