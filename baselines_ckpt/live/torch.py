"""Any torch module, TorchRL's and TensorDict's included, by way of its state dict."""

from __future__ import annotations

from typing import Any, Hashable, Mapping, cast

import numpy as np

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from ..formats.torch import state_dict
from ..network import torch_layout
from ..protocols.torch import Module, ModuleClass, Tensor
from .adapter import Adapter
from .matching import Slot


def adapt(model: object) -> Adapter:
    if not isinstance(model, state_dict.import_torch().nn.Module):
        raise CheckpointError(f"cannot save or load a {type(model).__name__}; pass a torch module")
    return ModuleAdapter(cast(Module, model))


class ModuleAdapter(Adapter):
    default_format = "torch"

    def __init__(self, module: Module) -> None:
        self._module = module

    def slots(self) -> dict[str, Slot]:
        # The base class's method, as TorchRL's losses override it with fewer arguments.
        base: ModuleClass = state_dict.import_torch().nn.Module
        parameters = {name for name, _ in base.named_parameters(self._module, remove_duplicate=False)}
        slots = {}
        for name, tensor in self._tensors().items():
            array = state_dict.to_array(name, tensor)
            slots[name] = Slot(array.shape, array.dtype, trainable=name in parameters)
        return slots

    def get(self, policy_only: bool) -> Checkpoint:
        return Checkpoint({name: array.copy() for name, array in self.peek(policy_only).items()}, self.metadata())

    def peek(self, policy_only: bool) -> Checkpoint:
        arrays = {name: state_dict.to_array(name, tensor) for name, tensor in self._tensors().items()}
        return Checkpoint(arrays, self.metadata())

    def metadata(self) -> Mapping[str, Any]:
        """The origin of a module from ``to_torch``, which may lie inside this one."""
        for part in state_dict.import_torch().nn.Module.modules(self._module):
            origin = vars(part).get(torch_layout.ATTRIBUTE)
            if origin is not None:
                return {torch_layout.KEY: origin}
        return {}

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        tensors = self._tensors()
        _check_shared(tensors, values)
        for name, array in values.items():
            if state_dict.is_extra(name):
                # set_extra_state may keep the very tensor that it is given, and training would then change the source.
                array = array.copy()
            tensors[name] = state_dict.to_tensor(name, array)
        state = self._module.state_dict()  # for its _metadata, the version of each layer
        state.update(state_dict.nested(tensors))
        self._module.load_state_dict(state)

    def _tensors(self) -> dict[str, Tensor]:
        tensors, others = state_dict.flattened(self._module.state_dict(), state_dict.import_torch().Tensor)
        if others:
            raise CheckpointError(f"{others[0]!r} in the module's state dict is no tensor; pass a part without it")
        return tensors


def _check_shared(tensors: Mapping[str, Tensor], values: Mapping[str, np.ndarray]) -> None:
    """torch would let the last of a shared parameter's names win in silence."""
    first_names: dict[Hashable, str] = {}
    for name, array in values.items():
        tensor = tensors[name]
        memory = (tensor.device, tensor.data_ptr(), tensor.shape, tensor.stride())
        first = first_names.setdefault(memory, name)
        if first != name and values[first].tobytes() != array.tobytes():
            raise CheckpointError(
                f"{first!r} and {name!r} are one tensor in the model, which is unchanged, but differ in the save; "
                "build the network that was saved, or load one of them with only="
            )
