"""Any torch module, TorchRL's and TensorDict's included, by way of its state dict."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from ..formats import state_dict
from .adapter import Adapter
from .matching import Slot


def adapt(model: Any, policy: str | None) -> Adapter:
    if not isinstance(model, state_dict.import_torch().nn.Module):
        raise CheckpointError(f"cannot save or load a {type(model).__name__}; pass a torch module")
    return ModuleAdapter(model)


class ModuleAdapter(Adapter):
    default_format = "torch"

    def __init__(self, module: Any) -> None:
        self._module = module

    def slots(self) -> dict[str, Slot]:
        # The base class's method, as TorchRL's losses override it with fewer arguments.
        named_parameters = state_dict.import_torch().nn.Module.named_parameters
        parameters = {name for name, _ in named_parameters(self._module, remove_duplicate=False)}
        arrays = {name: state_dict.to_array(name, tensor) for name, tensor in self._tensors().items()}
        return {name: Slot(array.shape, array.dtype, name in parameters) for name, array in arrays.items()}

    def get(self, policy_only: bool) -> Checkpoint:
        return Checkpoint({name: state_dict.to_array(name, tensor).copy() for name, tensor in self._tensors().items()})

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        tensors = self._tensors()
        _check_shared(tensors, values)
        for name, array in values.items():
            # set_extra_state may keep the very tensor that it is given, and training would then change the source.
            own = array.copy() if state_dict.is_extra(name) else array
            tensors[name] = state_dict.to_tensor(name, own)
        state = self._module.state_dict()  # for its _metadata, the version of each layer
        state.update(state_dict.nested(tensors))
        self._module.load_state_dict(state)

    def _tensors(self) -> dict[str, Any]:
        tensors, others = state_dict.flattened(self._module.state_dict())
        if others:
            raise CheckpointError(f"{others[0]!r} in the module's state dict is no tensor; pass a part without it")
        return tensors


def _check_shared(tensors: Mapping[str, Any], values: Mapping[str, np.ndarray]) -> None:
    """torch would let the last of a shared parameter's names win in silence."""
    first_names: dict[Any, str] = {}
    for name, array in values.items():
        tensor = tensors[name]
        first = first_names.setdefault((tensor.device, tensor.data_ptr(), tensor.shape, tensor.stride()), name)
        if first != name and values[first].tobytes() != array.tobytes():
            raise CheckpointError(
                f"{first!r} and {name!r} are one tensor in the model, which is unchanged, but differ in the save; "
                "build the network that was saved, or load one of them with only="
            )
