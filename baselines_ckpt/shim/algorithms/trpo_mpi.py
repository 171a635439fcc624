"""trpo_mpi. Its model is the first policy that it builds."""

from __future__ import annotations

from .. import graphs
from ..loops import loop_state
from .with_counters import COUNTERS, WithCounters


class TrpoMpi(WithCounters):
    name = "trpo_mpi"
    learns = ("trpo_mpi.trpo_mpi:learn",)
    state_paths = (*COUNTERS, *loop_state.of_mpi_adam("vfadam"))

    def collides(self) -> bool:
        """Given a network, it builds "pi" itself, and shares nothing."""
        return super().collides() or ("network" in self.parameters and bool(graphs.variables_in(["pi"])))
