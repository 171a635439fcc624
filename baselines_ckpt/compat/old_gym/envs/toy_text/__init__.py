"""`gym.envs.toy_text`."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium.envs import toy_text as successors

from ..._aliases import add_successors
from .._successors import OldApi, old_class
from . import discrete

__all__ = ["BlackjackEnv", "CliffWalkingEnv", "FrozenLakeEnv", "TaxiEnv", "discrete"]


class _Tabular(OldApi):
    """With the attributes of a DiscreteEnv, which dynamic programming reads."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.nS = self.observation_space.n
        self.nA = self.action_space.n
        OldApi.reset(self)  # gym's could be stepped and rendered at once.

    @property
    def isd(self) -> np.ndarray:
        return self.initial_state_distrib

    @isd.setter
    def isd(self, probabilities: np.ndarray) -> None:
        self.initial_state_distrib = probabilities


BlackjackEnv = old_class(__name__, successors.BlackjackEnv)
CliffWalkingEnv = old_class(__name__, successors.CliffWalkingEnv, _Tabular)
FrozenLakeEnv = old_class(__name__, successors.FrozenLakeEnv, _Tabular)
TaxiEnv = old_class(__name__, successors.TaxiEnv, _Tabular)

add_successors(__name__, successors.blackjack, successors.cliffwalking, successors.frozen_lake, successors.taxi)
