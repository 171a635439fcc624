"""trpo_mpi. Its model is the first policy that it builds."""

from __future__ import annotations

from ..loops import loop_state
from .with_counters import COUNTERS, WithCounters


class TrpoMpi(WithCounters):
    name = "trpo_mpi"
    module = "trpo_mpi.trpo_mpi"
    scopes = ("pi", "oldpi")
    state_paths = (*COUNTERS, *loop_state.of_mpi_adam("vfadam"))
