"""gail. Its discriminator is in the policy's graph, and so in its saves."""

from __future__ import annotations

import inspect
from typing import Any, Callable

from ...errors import CheckpointError
from .. import graphs
from ..loops import loop_state
from ..patching import wrap
from .with_counters import COUNTERS, WithCounters


class Gail(WithCounters):
    name = "gail"
    learns = ("gail.trpo_mpi:learn",)
    state_paths = (*COUNTERS, "true_rewbuffer", *loop_state.of_mpi_adam("vfadam", "d_adam"))

    @classmethod
    def install(cls) -> None:
        wrap("gail.adversary:TransitionClassifier.__init__", _build_discriminator)

    def before_own_graph(self) -> None:
        raise CheckpointError(
            "gail cannot train a second policy in the graph of this reward_giver; "
            "make a new TransitionClassifier just before each learn"
        )


def _build_discriminator(stock: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    """A script builds it before ``learn``, so this is where a second model begins."""
    call = inspect.signature(stock).bind(*args, **kwargs)
    call.apply_defaults()
    scopes = [call.arguments.get("scope", "adversary"), *Gail.scopes]
    with graphs.room_for_model(bool(graphs.variables_in(scopes)), lasting=True):
        stock(*args, **kwargs)
