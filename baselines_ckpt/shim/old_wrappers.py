"""Until January 2018 Baselines' env wrappers had ``_step`` for ``step``, and so on, which later gyms never call.

Its Monitor would then record nothing, and its Atari wrappers would be passed over or fail.
"""

from __future__ import annotations

import inspect
from types import ModuleType
from typing import Any

from .patching import when_imported

_MODULES = ("bench.monitor", "common.atari_wrappers", "common.atari_wrappers_deprecated", "common.misc_util")
_METHODS = ("step", "reset", "seed", "render", "close", "observation", "reward", "action")


def install() -> None:
    for module in _MODULES:
        when_imported(module, _mend_wrappers)


def _mend_wrappers(module: ModuleType) -> None:
    for _, member in inspect.getmembers(module, inspect.isclass):
        if member.__module__ == module.__name__ and hasattr(member, "unwrapped"):
            _give_both_names(member)


def _give_both_names(wrapper: Any) -> None:
    own = dict(vars(wrapper))
    old = [name for name in _METHODS if f"_{name}" in own and name not in own]
    for name in old:
        setattr(wrapper, name, own[f"_{name}"])
    if old and not hasattr(wrapper, "_seed"):  # scripts of the time call it
        wrapper._seed = wrapper.seed
