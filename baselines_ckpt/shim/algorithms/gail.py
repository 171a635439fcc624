"""gail. Its discriminator is in the policy's graph, and so in its saves."""

from __future__ import annotations

from .. import loop_state
from .with_counters import COUNTERS, WithOldPolicy


class Gail(WithOldPolicy):
    name = "gail"
    module = "gail.trpo_mpi"
    network_arguments = ("policy_func",)
    state_paths = (*COUNTERS, "true_rewbuffer", *loop_state.of_mpi_adam("vfadam", "d_adam"))
