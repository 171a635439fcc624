"""One policy of a running RLlib Algorithm, or a Policy or RLModule by itself, on either API stack.

An algorithm keeps a copy of each policy in its learner, in each env runner and in each evaluation runner. RLlib's own
ways of spreading weights skip a runner whose sequence number is up to date, so a load visits every copy itself.
"""

from __future__ import annotations

from typing import cast

from ...errors import CheckpointError
from ...formats.rllib import choose
from ...protocols.ray import Algorithm, MultiRLModule, Policy, RLModule
from .. import torch
from ..adapter import Adapter
from .module import RLModuleAdapter
from .new_stack import NewStackAdapter
from .old_stack import LonePolicyAdapter, OldStackAdapter


def adapt(model: object, policy: str | None) -> Adapter:
    # By name, as these classes move between modules from release to release.
    class_names = {base.__name__ for base in type(model).__mro__}
    if "Algorithm" in class_names:
        algorithm = cast(Algorithm, model)
        if getattr(algorithm.config, "enable_env_runner_and_connector_v2", False):
            return NewStackAdapter(algorithm, policy)
        return OldStackAdapter(algorithm, policy)
    if "Policy" in class_names:
        return LonePolicyAdapter(cast(Policy, model))
    if "MultiRLModule" in class_names or "MultiAgentRLModule" in class_names:
        modules = cast(MultiRLModule, model)
        return adapt(modules[choose(modules.keys(), policy)], None)
    if "TorchRLModule" in class_names:
        return RLModuleAdapter(cast(RLModule, model))
    if "Module" in class_names:
        return torch.adapt(model)
    raise CheckpointError(f"cannot save or load a {type(model).__name__}; pass an RLlib Algorithm, Policy or RLModule")
