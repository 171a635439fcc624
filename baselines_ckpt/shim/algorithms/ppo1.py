"""ppo1. Its linear schedule follows the loop's count of steps."""

from __future__ import annotations

from ..loops import loop_state
from .with_counters import COUNTERS, WithOldPolicy


class Ppo1(WithOldPolicy):
    name = "ppo1"
    module = "ppo1.pposgd_simple"
    scopes = ("oldpi",)  # a policy of the script's own may share "pi" on purpose
    network_arguments = ("policy_fn", "policy_func")
    state_paths = (*COUNTERS, *loop_state.of_mpi_adam("adam"))
