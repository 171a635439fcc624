"""What trpo_mpi, ppo1 and gail share: a ``while`` loop that counts steps, episodes and iterations, and calls back."""

from __future__ import annotations

import contextlib
from typing import ClassVar

from typing_extensions import Protocol

from ...compat import v1_mode
from ...protocols.tensorflow import Tensor
from ..loops import Loop
from . import model_parts
from .base import Algorithm

COUNTERS = ("episodes_so_far", "iters_so_far", "lenbuffer", "rewbuffer")


class WithCounters(Algorithm):
    format = "ckpt"
    state_paths: ClassVar[tuple[str, ...]] = COUNTERS
    clock = "tstart"

    def steps(self, loop: Loop) -> int:
        return int(loop["timesteps_so_far"])

    def resumed(self, loop: Loop) -> None:
        loop["timesteps_so_far"] = self.first_step


class _Distribution(Protocol):
    def flatparam(self) -> Tensor: ...
    def sample(self) -> Tensor: ...


class _OldPolicy(Protocol):
    pd: _Distribution
    vpred: Tensor


class WithOldPolicy(WithCounters):
    """ppo1 and gail predate models. Their policy can be of any class, so the loop's ``pi`` is taken for the model."""

    edition = None
    takes_load_path = False
    total_argument = "max_timesteps"

    @property
    def format_of_model(self) -> str:
        """The policy has no ``save``, and ``tf_util.save_variables`` must go on writing joblib."""
        return "joblib"

    def loop_begins(self, loop: Loop) -> tuple[object, model_parts.ModelParts]:
        policy: _OldPolicy = loop["pi"]
        session = model_parts.default_session()
        with session.graph.as_default(), v1_mode():
            action = policy.pd.sample()
        tensors = {"observation": loop["ob"], "action": action, "value": policy.vpred}
        with contextlib.suppress(
            AttributeError, NotImplementedError
        ):  # `learn` does not need a distribution to have it
            head = policy.pd.flatparam()
            # A Gaussian's is its mean, and then its log deviation.
            tensors["head"] = head.op.inputs[0] if head.op.type == "ConcatV2" else head
        return policy, model_parts.ModelParts(session, tensors)
