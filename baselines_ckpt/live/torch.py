"""Any torch module, TorchRL's and TensorDict's included, by way of its state dict."""

from __future__ import annotations

from typing import Any, Hashable, Mapping, cast

import numpy as np

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from ..formats.torch import state_dict
from ..network import torch_state_dict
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
            if _is_lazy(tensor):
                slots[name] = self._lazy_slot(name, tensor)._replace(trainable=name in parameters)
            else:
                array = state_dict.to_array(name, tensor)
                slots[name] = Slot(array.shape, array.dtype, trainable=name in parameters)
        return slots

    def _lazy_slot(self, name: str, tensor: Any) -> Slot:
        # A lazy layer knows how many outputs it has, though torch would load any other number into it.
        path, _, own_name = name.rpartition(".")
        layers = dict(state_dict.import_torch().nn.Module.named_modules(self._module, remove_duplicate=False))
        outputs = getattr(layers.get(path), "out_features", None) or getattr(layers.get(path), "out_channels", None)
        if own_name == "bias" and outputs:
            return Slot((outputs,), state_dict.to_array(name, tensor.data).dtype)
        return Slot((), np.dtype("float32"), lazy=True)

    def get(self, policy_only: bool) -> Checkpoint:
        return Checkpoint({name: array.copy() for name, array in self.peek(policy_only).items()}, self.metadata())

    def peek(self, policy_only: bool) -> Checkpoint:
        arrays = {name: state_dict.to_array(name, tensor) for name, tensor in self._tensors().items()}
        return Checkpoint(arrays, self.metadata())

    def metadata(self) -> Mapping[str, Any]:
        """The origin of a module from ``to_torch``, which may lie inside this one."""
        for part in state_dict.import_torch().nn.Module.modules(self._module):
            origin = vars(part).get(torch_state_dict.ATTRIBUTE)
            if origin is not None:
                return {torch_state_dict.KEY: origin}
        return {}

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        tensors: dict[str, Any] = self._tensors()
        _check_shared(tensors, values)
        for name, array in values.items():
            if state_dict.is_extra(name):
                # set_extra_state may keep the very tensor that it is given, and training would then change the source.
                array = array.copy()
            own, tensors[name] = tensors[name], state_dict.to_tensor(name, array)
            if _is_lazy(own):
                own.materialize(array.shape, dtype=tensors[name].dtype)
        state = self._state()  # for its _metadata, the version of each layer
        state.update(state_dict.nested(tensors))
        still_lazy = [name for name, value in state.items() if _is_lazy(value)]
        if still_lazy:
            for name in still_lazy:
                del state[name]
            cast(Any, self._module).load_state_dict(state, strict=False)
        else:
            self._module.load_state_dict(state)

    def _state(self) -> dict[str, object]:
        base = state_dict.import_torch().nn.Module
        if any(map(_is_lazy, [*base.parameters(self._module), *base.buffers(self._module)])):
            return cast(Any, self._module).state_dict(keep_vars=True)  # as a lazy tensor cannot be detached
        return self._module.state_dict()

    def _tensors(self) -> dict[str, Tensor]:
        tensors, others = state_dict.flattened(self._state(), state_dict.import_torch().Tensor)
        if others:
            raise CheckpointError(f"{others[0]!r} in the module's state dict is no tensor; pass a part without it")
        return tensors


def _is_lazy(value: object) -> bool:
    return bool(state_dict.import_torch().nn.parameter.is_lazy(value))


def _check_shared(tensors: Mapping[str, Tensor], values: Mapping[str, np.ndarray]) -> None:
    """torch would let the last of a shared parameter's names win in silence."""
    first_names: dict[Hashable, str] = {}
    for name, array in values.items():
        tensor = tensors[name]
        memory = id(tensor) if _is_lazy(tensor) else (tensor.device, tensor.data_ptr(), tensor.shape, tensor.stride())
        first = first_names.setdefault(memory, name)
        if first != name and values[first].tobytes() != array.tobytes():
            raise CheckpointError(
                f"{first!r} and {name!r} are one tensor in the model, which is unchanged, but differ in the save; "
                "build the network that was saved, or load one of them with only="
            )
