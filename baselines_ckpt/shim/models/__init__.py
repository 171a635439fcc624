"""Note each model and policy as Baselines builds it, and give it our ``save`` and ``load``."""

from __future__ import annotations

import functools
from types import MethodType, ModuleType
from typing import Any, Callable

from ...live.baselines import bind
from ...protocols.baselines import Policy
from .. import learning
from ..algorithms import Algorithm, model_parts
from ..algorithms.trpo_mpi import TrpoMpi
from ..patching import MASTER, PYPI, when_imported, wrap_now
from . import save_and_load, small_batches


def hook_policies() -> None:
    """Every algorithm builds policies, and so do scripts, as opponents. Only trpo_mpi takes one for its model."""

    def built(policy: Policy, *args: Any, **kwargs: Any) -> None:
        parts = model_parts.of_policy(policy, env=args[0] if args else kwargs.get("env"))
        call = learning.current.get()
        if parts.session is None:  # as in a policy that is only there for its tensors
            return
        if call is not None and isinstance(call.algorithm, TrpoMpi) and call.model is None:
            call.adopt(policy, parts)
        else:
            bind(policy, parts.session, parts.tensors, parts.env, None, TrpoMpi.format)

    _hook("common.policies:PolicyWithValue.__init__", built, save_and_load.save, MASTER)


def hook_model(algorithm: type[Algorithm]) -> None:
    def built(model: object, *args: Any, **kwargs: Any) -> None:
        parts, call = algorithm.parts_of(model), learning.current.get()
        if parts.session is None:
            return
        if algorithm.edition == PYPI and "observation" in parts.tensors:
            for name in ("step", "value"):
                setattr(model, name, small_batches.accepting(getattr(model, name), parts.tensors["observation"]))
        if call is not None and type(call.algorithm) is algorithm and call.model is None:
            call.adopt(model, parts)
        else:
            bind(model, parts.session, parts.tensors, parts.env, algorithm.name, algorithm.format)

    if algorithm.builds_model is not None:
        save = save_and_load.pypi_save if algorithm.edition == PYPI else save_and_load.save
        _hook(algorithm.builds_model, built, save, algorithm.edition)


def _hook(target: str, built: Callable[..., None], save: Callable[..., object], edition: str | None) -> None:
    module, _, method = target.partition(":")
    when_imported(
        module, functools.partial(_hook_class, method, built, {"save": save, "load": save_and_load.load}), edition
    )


def _hook_class(
    method: str, built: Callable[..., None], replacements: dict[str, Callable[..., object]], module: ModuleType
) -> None:
    model_class = getattr(module, method.partition(".")[0])
    for name, function in replacements.items():
        setattr(model_class, name, function)

    def build(stock: Callable[..., None], model: object, *args: Any, **kwargs: Any) -> None:
        stock(model, *args, **kwargs)
        built(model, *args, **kwargs)
        for name, function in replacements.items():
            if name in vars(model):  # most models set their own in __init__, which hide the class's
                setattr(model, name, MethodType(function, model))

    wrap_now(module, method, build)
