"""What a run needs of the algorithm that it saves."""

from __future__ import annotations

from typing import Any, Callable, Mapping, NamedTuple

import numpy as np
from typing_extensions import Protocol

from ..checkpoint import Checkpoint
from ..errors import CheckpointError, abridged
from ..live import Adapter
from ..live.matching import Slot
from .replay import Buffer
from .saves import diverged_arrays

#: The scope of a save's arrays that belong to no variable. By this name they count as optimizer state.
STATE_SCOPE = "optimizer/"


class State(NamedTuple):
    """What an algorithm keeps outside its model's variables, apart from a replay buffer."""

    values: dict[str, Any]  # JSON values, such as counters
    arrays: dict[str, np.ndarray]  # left out of a save of the policy only


class Learner(Protocol):
    def adapter(self) -> Adapter: ...
    def state(self) -> State: ...
    def restore(self, state: State) -> None: ...
    def replay_buffer(self) -> Buffer | None: ...


class Diverged(CheckpointError):
    """The weights hold NaN or Inf."""


class ModelInRun(Adapter):
    """A model with all that a run adds to its saves. It gives out no weights that have diverged."""

    def __init__(self, model: Adapter, arrays: Mapping[str, np.ndarray], metadata: Callable[[], dict[str, Any]]):
        self._model, self._arrays, self._metadata = model, arrays, metadata
        self.default_format = model.default_format

    def get(self, policy_only: bool) -> Checkpoint:
        weights = self._model.get(policy_only)
        if not policy_only:
            state = {STATE_SCOPE + name: array for name, array in self._arrays.items()}
            weights = weights.replace({**weights, **state})
        check_finite(weights)
        weights.metadata.update(self._metadata())
        return weights

    def slots(self) -> Mapping[str, Slot]:
        return self._model.slots()

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        self._model.set(values)

    def meta_graph(self, policy_only: bool) -> bytes | None:
        return self._model.meta_graph(policy_only)


def check_finite(weights: Checkpoint) -> None:
    diverged = diverged_arrays(weights)
    if diverged:
        raise Diverged(f"NaN or Inf in {abridged(diverged, 2)}")


def arrays_of_state(weights: Checkpoint) -> dict[str, np.ndarray]:
    return {name[len(STATE_SCOPE) :]: array for name, array in weights.items() if name.startswith(STATE_SCOPE)}
