"""What a run needs of the algorithm that it saves."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from typing_extensions import Protocol

from ..checkpoint import Checkpoint
from ..live import Adapter
from .replay import Buffer

#: The scope of a save's arrays that belong to no variable. By this name they count as optimizer state.
STATE_SCOPE = "optimizer/"


class State(NamedTuple):
    """What an algorithm keeps outside its model's variables, apart from a replay buffer."""

    values: dict[str, Any]  # JSON values, such as counters
    arrays: dict[str, np.ndarray]  # left out of a save of the policy only


class Learner(Protocol):
    """While the program is in its env, ``adapter`` and ``state`` may be called from another thread."""

    def adapter(self) -> Adapter: ...
    def state(self) -> State: ...
    def restore(self, state: State) -> None: ...
    def replay_buffer(self) -> Buffer | None: ...


def arrays_of_state(weights: Checkpoint) -> dict[str, np.ndarray]:
    return {name[len(STATE_SCOPE) :]: array for name, array in weights.items() if name.startswith(STATE_SCOPE)}
