"""Show an Atari game to a policy as Baselines' ``make_atari`` and ``wrap_deepmind`` did in training.

Gymnasium's AtariPreprocessing gives other pixels (it takes the emulator's own grey, before the maximum of two frames)
and never presses FIRE, so it is not used.
"""

from __future__ import annotations

import collections

import numpy as np
from typing_extensions import Protocol

from ...errors import require, warn
from ...exporters.onnx_policy import OnnxPolicy
from ...protocols.gym import Env, Step
from .wrapper import Wrapper

#: A key of a step's info. Training began a new episode here, so a recurrent policy should forget.
LIFE_LOST = "baselines_ckpt.life_lost"

_NOOP, _FIRE, _AFTER_FIRE = 0, 1, 2
_MAX_NOOP_FRAMES = 30
_FRAMES_PER_ACTION = 4
_FRAMES_PER_SECOND = 60


class _Emulator(Protocol):
    def lives(self) -> int: ...
    def getEpisodeFrameNumber(self) -> int: ...


def is_atari(env: Env) -> bool:
    return hasattr(getattr(env, "unwrapped", env), "ale")


def needs_preprocessing(env: Env, policy: OnnxPolicy) -> bool:
    """Whether the env shows the raw screen, and the policy takes smaller images."""
    if not is_atari(env):
        return False
    shown = env.observation_space.shape or ()
    is_raw_screen = len(shown) == 3 and shown == env.unwrapped.observation_space.shape
    return is_raw_screen and len(policy.obs_shape) == 3 and policy.obs_shape != shown


def steps_per_second(env: Env) -> float:
    """The speed of the real console, which the env's metadata does not give."""
    game = env.unwrapped
    frameskip = game.frameskip if hasattr(game, "frameskip") else game._frameskip  # atari-py, ale-py
    if isinstance(frameskip, tuple):
        frameskip = np.mean(range(*frameskip))
    return _FRAMES_PER_SECOND / float(frameskip)


class WholeGames(Wrapper):
    """An episode is a whole game with its true score, though each life starts as an episode did in training."""

    def __init__(self, env: Env, policy: OnnxPolicy) -> None:
        super().__init__(env)
        self._cv2 = require("cv2", extra="evaluate", purpose="resizing Atari frames")
        self._emulator: _Emulator = env.unwrapped.ale
        self._has_fire = "FIRE" in env.unwrapped.get_action_meanings()
        height, width, depth = policy.obs_shape
        self._size = (width, height)
        self._frames: collections.deque[np.ndarray] = collections.deque(maxlen=depth)
        self._scales_pixels = _expects_scaled_pixels(policy)
        self._random = np.random.RandomState()
        self._repeats = _FRAMES_PER_ACTION
        self._lives = 0
        self._unreported_reward = 0.0
        self._is_over = False

    def seed(self, seed: int | None = None) -> object:
        self._random.seed(seed)
        return self.env.seed(seed)

    def reset(self) -> np.ndarray:
        self.env.reset()
        self._unreported_reward = 0.0
        self._is_over = False
        screen = self._wait(self._random.randint(1, _MAX_NOOP_FRAMES + 1))
        self._start_life(screen)
        return self._observation()

    def step(self, action: int) -> Step:
        self._frames.append(self._shrunk(self._repeat(action)))
        lives = self._emulator.lives()
        # Some games go on for a few frames with no life left.
        life_lost = 0 < lives < self._lives and not self._is_over
        self._lives = lives
        if life_lost:
            self._start_life(self._repeat(_NOOP))
        reward, self._unreported_reward = self._unreported_reward, 0.0
        return self._observation(), reward, self._is_over, {LIFE_LOST: life_lost}

    def _wait(self, frames: int) -> np.ndarray:
        """Do nothing for a while, so that games differ. This also shows whether the env skips frames by itself."""
        start = self._emulator.getEpisodeFrameNumber()
        screen = self.env.step(_NOOP)[0]
        frames_per_step = max(1, self._emulator.getEpisodeFrameNumber() - start)
        self._repeats = _FRAMES_PER_ACTION if frames_per_step == 1 else 1
        for _ in range(frames // frames_per_step - 1):
            screen = self.env.step(_NOOP)[0]
        return screen

    def _start_life(self, screen: np.ndarray) -> None:
        if self._has_fire:  # such games stand still until it is pressed
            self._repeat(_FIRE)
            screen = self._repeat(_AFTER_FIRE)
        self._lives = self._emulator.lives()
        self._frames.extend([self._shrunk(screen)] * (self._frames.maxlen or 1))

    def _repeat(self, action: int) -> np.ndarray:
        """Hold an action down, and return the maximum of the last two screens, since sprites flicker."""
        screens = []
        for _ in range(self._repeats):
            screen, reward, done, _info = self.env.step(action)
            screens.append(screen)
            self._unreported_reward += float(reward)
            if done:
                self._is_over = True
                break
        return np.maximum(screens[-2], screens[-1]) if len(screens) > 1 else screens[-1]

    def _shrunk(self, screen: np.ndarray) -> np.ndarray:
        grey = self._cv2.cvtColor(screen, self._cv2.COLOR_RGB2GRAY)
        return self._cv2.resize(grey, self._size, interpolation=self._cv2.INTER_AREA)

    def _observation(self) -> np.ndarray:
        stack = np.stack(self._frames, axis=-1)
        return stack.astype(np.float32) / 255 if self._scales_pixels else stack


def _expects_scaled_pixels(policy: OnnxPolicy) -> bool:
    scaled = policy.description.scaled_pixels
    if scaled is None and policy.observation_inputs[0].dtype != "uint8":
        warn("assuming that the policy takes pixels from 0 to 255; if not, pass evaluate() an env that scales them")
    return bool(scaled)
