"""A window that shows frames, where there is a display for it."""

from __future__ import annotations

import functools
import os
import sys

import numpy as np

from ..errors import require, warn


def is_available() -> bool:
    if not sys.platform.startswith("linux"):
        return True
    return any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"))


@functools.lru_cache(maxsize=None)
def warn_once_that_there_is_none() -> None:
    warn("there is no display, so the env is not shown; render(mode='rgb_array') still gives its frames")


class Window:
    """Opens with the first frame. Once the user has closed it, it drops further frames."""

    def __init__(self, frames_per_second: float | None = None) -> None:
        self.isopen = True
        self._frames_per_second = frames_per_second or 0
        self._clock = None

    def imshow(self, frame: np.ndarray) -> None:
        if not self.isopen:
            return
        if not is_available():
            warn_once_that_there_is_none()
            return
        pygame = require("pygame", extra="baselines", purpose="Showing an env")
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        window = pygame.display.get_surface()
        if window is None or window.get_size() != picture.get_size():
            window = pygame.display.set_mode(picture.get_size())
        window.blit(picture, (0, 0))
        pygame.display.flip()

        clock = self._clock or pygame.time.Clock()
        clock.tick(self._frames_per_second)
        self._clock = clock
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()

    def close(self) -> None:
        if self.isopen and self._clock is not None:
            sys.modules["pygame"].display.quit()
        self.isopen = False


SimpleImageViewer = Window  # Its name in the first release's pickles.
