"""Running models as sources and targets of weights."""

from __future__ import annotations

import importlib
from typing import Any

from ..errors import CheckpointError
from . import baselines
from .adapter import Adapter


def adapt(model: Any, policy: str | None = None) -> Adapter:
    """The adapter for a model. Its framework is told from class names, so that none has to be imported."""
    if isinstance(model, Adapter):
        return model
    ancestry = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__}
    packages = {package for package, _ in ancestry}
    # RLlib's modules are torch modules too, so Ray comes first.
    for package, module in [("ray", ".rllib"), ("torch", ".torch")]:
        if package in packages:
            adapter: Adapter = importlib.import_module(module, __name__).adapt(model, policy)
            return adapter
    if ("tensorflow", "BaseSession") in ancestry:
        return baselines.session_adapter(model)
    binding = baselines.binding_of(model)
    if binding is not None:
        return binding.adapter()
    if "baselines" in packages:
        raise CheckpointError("this model was built before baselines_ckpt was imported; pass its session instead")
    raise CheckpointError(
        f"cannot save or load a {type(model).__name__}; "
        "pass a Baselines model, a TensorFlow session, a torch module or an RLlib algorithm, policy or module"
    )
