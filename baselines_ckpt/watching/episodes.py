"""The returns of episodes, from what an env's ``step`` gives."""

from __future__ import annotations

from typing import Any, Callable, Iterable, Mapping


class Episodes:
    """Baselines' Monitor sees the rewards before any wrapper scales them. Until one speaks, they are added up here."""

    def __init__(self, on_return: Callable[[float], None]) -> None:
        self._on_return = on_return
        self._sums: dict[int, float] = {}
        self._is_monitored = False

    def note(self, rewards: Iterable[Any], dones: Iterable[object], infos: Iterable[Mapping[str, Any]]) -> None:
        """One step of each of the envs that run side by side."""
        for info in infos:
            if "episode" in info:
                self._is_monitored = True
                self._on_return(float(info["episode"]["r"]))
        if self._is_monitored:
            return
        for position, (reward, done, info) in enumerate(zip(rewards, dones, infos)):
            self._sums[position] = self._sums.get(position, 0.0) + _number(reward)
            if done and not info.get("ale.lives"):  # an Atari game goes on after the loss of a life
                self._on_return(self._sums.pop(position))


def _number(reward: Any) -> float:
    """Some envs give an array, of one reward or of one for each agent."""
    return float(reward.sum() if getattr(reward, "ndim", 0) else reward)
