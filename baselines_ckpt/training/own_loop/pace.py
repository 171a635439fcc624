"""The steps at which a watched program is paused. To ask the clock at every step would cost too much."""

from __future__ import annotations

import time

_SECONDS_BETWEEN_PAUSES = 1.0


class Pace:
    def __init__(self, save_every: int | None, total: int | None) -> None:
        self._save_every, self._total = save_every, total
        self._stride, self._last_step, self._last_time = 1, 0, time.monotonic()

    def is_at_total(self, step: int) -> bool:
        return self._total is not None and step >= self._total

    def next_pause(self, step: int) -> int:
        """That of the next periodic save or the total, or else of about a second from now."""
        now = time.monotonic()
        if step > self._last_step and now > self._last_time:
            steps_per_second = (step - self._last_step) / (now - self._last_time)
            self._stride = max(1, min(2 * self._stride, int(steps_per_second * _SECONDS_BETWEEN_PAUSES)))
        self._last_step, self._last_time = step, now
        pause = step + self._stride
        if self._save_every:
            pause = min(pause, (step // self._save_every + 1) * self._save_every)
        return min(pause, self._total or pause)
