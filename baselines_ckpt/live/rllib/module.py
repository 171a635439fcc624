"""An RLModule by itself: a torch module that also knows its spaces and its model config."""

from __future__ import annotations

from typing import cast

from ...checkpoint import Checkpoint
from ...formats.rllib import settings
from ...network import roles
from ...protocols.ray import RLModule
from ...protocols.torch import Module
from ..torch import ModuleAdapter
from . import migration


class RLModuleAdapter(ModuleAdapter):
    def __init__(self, module: RLModule) -> None:
        super().__init__(cast(Module, module))
        self._rl_module = module

    def translated(self, weights: Checkpoint) -> Checkpoint:
        return migration.in_layout_of(self, weights)

    def get(self, policy_only: bool) -> Checkpoint:
        weights = super().get(policy_only)
        weights.metadata[settings.KEY] = settings_of(self._rl_module)
        return roles.policy_part(weights) if policy_only else weights


def settings_of(module: RLModule) -> settings.Settings:
    module = module.unwrapped()  # a learner on several GPUs wraps it
    if not hasattr(module, "get_ctor_args_and_kwargs"):
        return settings.of_module(type(module), (module.config,), {})
    return settings.of_module(type(module), *module.get_ctor_args_and_kwargs())
