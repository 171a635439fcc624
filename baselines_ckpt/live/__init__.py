"""Running models as sources and targets of weights."""

from __future__ import annotations

from typing import cast

from ..errors import CheckpointError
from ..protocols.tensorflow import Session
from .adapter import Adapter


def adapt(model: object, policy: str | None = None) -> Adapter:
    """The adapter for a model. Its framework is told from class names, so that none has to be imported."""
    if isinstance(model, Adapter):
        return model
    ancestry = {(base.__module__.partition(".")[0], base.__name__) for base in type(model).__mro__}
    packages = {package for package, _ in ancestry}
    if "ray" in packages:  # first, because RLlib's modules are torch modules too
        from . import rllib

        return rllib.adapt(model, policy)
    if "torch" in packages:
        from . import torch

        return torch.adapt(model)
    from . import baselines

    if ("tensorflow", "BaseSession") in ancestry:
        return baselines.session_adapter(cast(Session, model))
    binding = baselines.binding_of(model)
    if binding is not None:
        return binding.adapter()
    if "baselines" in packages:
        raise CheckpointError("this model was built before baselines_ckpt was imported; pass its session instead")
    raise CheckpointError(
        f"cannot save or load a {type(model).__name__}; "
        "pass a Baselines model, a TensorFlow session, a torch module or an RLlib algorithm, policy or module"
    )
