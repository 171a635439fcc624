"""The lengths, returns and times of episodes, and the JSON file that holds them."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

import numpy as np

from ... import error


class StatsRecorder:
    def __init__(self, directory: str, file_prefix: str, env_id: str | None = None) -> None:
        self.path = os.path.join(directory, f"{file_prefix}.stats.json")
        self.env_id = env_id
        self.type = "t"  # For training, or "e" for evaluation.
        self.initial_reset_timestamp: float | None = None
        self.timestamps: list[float] = []
        self.episode_lengths: list[int] = []
        self.episode_rewards: list[float] = []
        self.episode_types: list[str] = []
        self.total_steps = 0
        self.steps = 0
        self.rewards = 0.0
        self.done: bool | None = None  # None until the first reset.

    def before_reset(self) -> None:
        if self.steps and not self.done:
            raise error.Error(f"{self.env_id} is being monitored, so its episode must end before the next reset")
        if self.initial_reset_timestamp is None:
            self.initial_reset_timestamp = time.time()

    def after_reset(self) -> None:
        self.steps = 0
        self.rewards = 0.0
        self.done = False
        self.episode_types.append(self.type)

    def before_step(self) -> None:
        if self.done is None or self.done:
            raise error.ResetNeeded(f"{self.env_id} is being monitored, so each episode must begin with a reset")

    def after_step(self, reward: float, done: bool) -> None:
        self.steps += 1
        self.total_steps += 1
        self.rewards += reward
        self.done = done
        if done:
            self.save_complete()

    def save_complete(self) -> None:
        self.timestamps.append(time.time())
        self.episode_lengths.append(self.steps)
        self.episode_rewards.append(float(np.sum(self.rewards)))

    def flush(self) -> None:
        names = "initial_reset_timestamp", "timestamps", "episode_lengths", "episode_rewards", "episode_types"
        write_json(self.path, {name: getattr(self, name) for name in names})


def write_json(path: str, content: object) -> None:
    """Replace the file in one step, because people plot it while the run goes on."""
    draft = Path(path + "~")
    draft.write_text(json.dumps(content))
    draft.replace(path)
