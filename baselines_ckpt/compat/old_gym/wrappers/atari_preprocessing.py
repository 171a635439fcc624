"""The usual preprocessing of Atari games: random starts, skipped frames, and a small gray screen."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....protocols.gym import Env, Step
from ..core import Wrapper
from ..spaces import Box
from .images import opencv


class AtariPreprocessing(Wrapper):
    def __init__(
        self,
        env: Env,
        noop_max: int = 30,
        frame_skip: int = 4,
        screen_size: int = 84,
        terminal_on_life_loss: bool = False,
        grayscale_obs: bool = True,
        scale_obs: bool = False,
    ) -> None:
        super().__init__(env)
        if frame_skip > 1 and self.unwrapped._frameskip != 1:
            raise ValueError(f"{self.unwrapped} skips frames itself; use its NoFrameskip id, or pass frame_skip=1")
        self.noop_max = noop_max
        self.frame_skip = frame_skip
        self.screen_size = screen_size
        self.terminal_on_life_loss = terminal_on_life_loss
        self.grayscale_obs = grayscale_obs
        self.scale_obs = scale_obs
        self.ale = self.unwrapped.ale
        self.lives = 0
        self.game_over = False
        shape = (screen_size, screen_size) if grayscale_obs else (screen_size, screen_size, 3)
        self.observation_space = Box(0, 1, shape, np.float32) if scale_obs else Box(0, 255, shape, np.uint8)

    def reset(self, **kwargs: Any) -> np.ndarray:
        self.env.reset(**kwargs)
        noops = self.unwrapped.np_random.randint(1, self.noop_max + 1) if self.noop_max else 0
        for _ in range(noops):
            _, _, done, _ = self.env.step(0)
            if done:
                self.env.reset(**kwargs)
        self.lives = self.ale.lives()
        self._screens = [self._screen()]
        return self._observation()

    def step(self, action: int) -> Step:
        total = 0.0
        screens = []
        for frames_left in reversed(range(self.frame_skip)):
            _, reward, done, info = self.env.step(action)
            total += reward
            self.game_over = done
            if self.terminal_on_life_loss:
                done = done or self.ale.lives() < self.lives
                self.lives = self.ale.lives()
            if done:
                break
            if frames_left < 2:
                screens.append(self._screen())
        self._screens = screens or self._screens
        return self._observation(), total, done, info

    def _screen(self) -> np.ndarray:
        return self.ale.getScreenGrayscale() if self.grayscale_obs else self.ale.getScreenRGB()

    def _observation(self) -> np.ndarray:
        cv2 = opencv()
        # Games draw some objects only on every other frame.
        brightest = np.max(self._screens, axis=0)
        small = cv2.resize(brightest, (self.screen_size, self.screen_size), interpolation=cv2.INTER_AREA)
        return small.astype(np.float32) / 255 if self.scale_obs else small
