"""The window and the video recorder that gym had and Baselines' vectorised envs use."""

from __future__ import annotations

from typing import Any

from ..errors import require


class SimpleImageViewer:
    def __init__(self, frames_per_second: float | None = None) -> None:
        self.isopen = True
        self._frames_per_second = frames_per_second or 0
        self._pygame: Any = None

    def imshow(self, frame: Any) -> None:
        if not self.isopen:
            return
        if self._pygame is None:
            self._pygame = require("pygame", extra="baselines", purpose="Showing an env")
            self._clock = self._pygame.time.Clock()
        display, picture = self._pygame.display, self._pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        window = display.get_surface()
        if window is None or window.get_size() != picture.get_size():
            window = display.set_mode(picture.get_size())
        window.blit(picture, (0, 0))
        display.flip()
        self._clock.tick(self._frames_per_second)
        if any(event.type == self._pygame.QUIT for event in self._pygame.event.get()):
            self.close()

    def close(self) -> None:
        self.isopen = False
        if self._pygame is not None:
            self._pygame.display.quit()


class VideoRecorder:
    def __init__(self, env: Any, base_path: str, metadata: Any = None) -> None:
        self.path = base_path + ".mp4"
        self._env = env
        self._writer: Any = None

    def capture_frame(self) -> None:
        cv2 = require("cv2", extra="baselines", purpose="Recording a video")
        frame = self._env.render(mode="rgb_array")
        if self._writer is None:
            self._writer = cv2.VideoWriter(self.path, cv2.VideoWriter_fourcc(*"mp4v"), 30, frame.shape[1::-1])
        self._writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
