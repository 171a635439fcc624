"""ppo1. Its linear schedule follows the loop's count of steps."""

from __future__ import annotations

from ..loops import loop_state
from .with_counters import COUNTERS, WithCounters


class Ppo1(WithCounters):
    name = "ppo1"
    learns = ("ppo1.pposgd_simple:learn",)
    state_paths = (*COUNTERS, *loop_state.of_mpi_adam("adam"))
