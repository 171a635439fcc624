"""torch's tensors and modules."""

from __future__ import annotations

from typing import Hashable, Iterator, Mapping

import numpy as np
from typing_extensions import Protocol


class Tensor(Protocol):
    device: Hashable
    shape: tuple[int, ...]

    def data_ptr(self) -> int: ...
    def stride(self) -> tuple[int, ...]: ...
    def detach(self) -> Tensor: ...
    def cpu(self) -> Tensor: ...
    def resolve_conj(self) -> Tensor: ...
    def resolve_neg(self) -> Tensor: ...
    def numpy(self) -> np.ndarray: ...


class Module(Protocol):
    def state_dict(self) -> dict[str, object]:
        """Tensors, and whatever ``get_extra_state`` returns."""

    def load_state_dict(self, state_dict: Mapping[str, object]) -> object: ...


class ModuleClass(Protocol):
    """``torch.nn.Module`` itself, whose methods take the module as their first argument."""

    def named_parameters(self, module: Module, *, remove_duplicate: bool) -> Iterator[tuple[str, Tensor]]: ...
