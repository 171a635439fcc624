"""The base class of tabular envs, which Gymnasium dropped."""

from __future__ import annotations

from typing import Mapping, Sequence

import numpy as np

from .....protocols.gym import Step
from ... import spaces
from ...core import Env
from ...utils import seeding


def categorical_sample(prob_n: Sequence[float], np_random: np.random.RandomState) -> int:
    return int(np.argmax(np.cumsum(prob_n) > np_random.rand()))


class DiscreteEnv(Env):
    """`P[state][action]` lists (probability, next state, reward, done), and `isd` weighs the first states."""

    def __init__(
        self, nS: int, nA: int, P: Mapping[int, Mapping[int, list[tuple[float, int, float, bool]]]], isd: list[float]
    ) -> None:
        self.nS, self.nA, self.P, self.isd = nS, nA, P, isd
        self.observation_space = spaces.Discrete(nS)
        self.action_space = spaces.Discrete(nA)
        self.lastaction: int | None = None
        self.seed()
        self.s = categorical_sample(isd, self.np_random)

    def seed(self, seed: int | None = None) -> list[int]:
        self.np_random, seed = seeding.np_random(seed)
        return [seed]

    def reset(self) -> int:
        self.lastaction = None
        self.s = categorical_sample(self.isd, self.np_random)
        return self.s

    def step(self, a: int) -> Step:
        outcomes = self.P[self.s][a]
        chosen = categorical_sample([outcome[0] for outcome in outcomes], self.np_random)
        probability, self.s, reward, done = outcomes[chosen]
        self.lastaction = a
        return self.s, reward, done, {"prob": probability}
