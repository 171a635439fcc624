"""What trpo_mpi, ppo1 and gail share: a ``while`` loop that counts steps, episodes and iterations, and calls back."""

from __future__ import annotations

import contextlib
from typing import ClassVar

from typing_extensions import Protocol

from ...compat import v1_mode
from ...live.baselines import binding_of
from ...protocols.tensorflow import Tensor
from ..loops import Loop
from . import model_parts
from .base import Algorithm

COUNTERS = ("episodes_so_far", "iters_so_far", "lenbuffer", "rewbuffer")
_OTHER_LIMITS = ("max_iters", "max_episodes", "max_seconds")


class _Distribution(Protocol):
    def flatparam(self) -> Tensor: ...
    def sample(self) -> Tensor: ...


class _OldPolicy(Protocol):
    pd: _Distribution
    vpred: Tensor


class WithCounters(Algorithm):
    """ppo1, gail and the trpo_mpi of before August 2018 predate models, so the loop's ``pi`` is taken for one."""

    format = "ckpt"
    loop_names = ("timesteps_so_far", "pi", "ob")
    state_paths: ClassVar[tuple[str, ...]] = COUNTERS
    clock = "tstart"
    scopes: tuple[str, ...] = ("oldpi",)  # a script may share "pi" on purpose, and behaviour cloning builds it first

    @property
    def format_of_model(self) -> str:
        """An old policy has no ``save``, and ``tf_util.save_variables`` must go on writing joblib."""
        return self.format if "network" in self.parameters else "joblib"

    def end_at(self, total: int) -> None:
        super().end_at(total)
        self.arguments.update({name: 0 for name in _OTHER_LIMITS if name in self.parameters})

    def steps(self, loop: Loop) -> int:
        return int(loop["timesteps_so_far"])

    def resumed(self, loop: Loop) -> None:
        loop["timesteps_so_far"] = self.first_step

    def loop_begins(self, loop: Loop) -> tuple[object, model_parts.ModelParts] | None:
        policy: _OldPolicy = loop["pi"]
        if binding_of(policy) is not None:
            return None
        session = model_parts.default_session()
        with session.graph.as_default(), v1_mode():
            action = policy.pd.sample()
        tensors = {"observation": loop["ob"], "action": action, "value": policy.vpred}
        # `learn` does not need a distribution to have it.
        with contextlib.suppress(AttributeError, NotImplementedError):
            head = policy.pd.flatparam()
            # A Gaussian's is its mean, and then its log deviation.
            tensors["head"] = head.op.inputs[0] if head.op.type == "ConcatV2" else head
        return policy, model_parts.ModelParts(session, tensors)
