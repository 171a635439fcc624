"""A torch state dict as named arrays, and back. What has no exact form as an array is refused by name."""

from __future__ import annotations

from typing import Any, BinaryIO, Mapping, TypeVar

import numpy as np
from typing_extensions import Protocol

from ...errors import CheckpointError, require
from ...protocols.torch import Tensor

_Leaf = TypeVar("_Leaf")

_EXTRA_STATE = "_extra_state"
_MAX_DEPTH = 16
_MAX_ENTRIES = 1_000_000


class Torch(Protocol):
    """What we use of the ``torch`` module."""

    __version__: str
    nn: Any

    def from_numpy(self, array: np.ndarray) -> Tensor: ...

    def save(self, state: object, file: BinaryIO) -> None: ...

    def load(self, file: BinaryIO, map_location: str, weights_only: bool) -> object: ...

    @property
    def Tensor(self) -> type[Tensor]: ...


def import_torch() -> Torch:
    return require("torch", extra="torch", purpose="a .pt file")


def is_extra(name: str) -> bool:
    """Whether this names what a module's ``get_extra_state`` gave, or a part of it."""
    return _EXTRA_STATE + "/" in name + "/"


def flattened(state: object, tensor_class: type[_Leaf]) -> tuple[dict[str, _Leaf], list[str]]:
    """The tensors in a nest of dicts and lists, with nested names joined by ``/``, and the names of all else."""
    tensors: dict[str, _Leaf] = {}
    others: list[str] = []
    pending: list[tuple[tuple[str, ...], object]] = [((), state)]
    while pending:  # depth first, so children go on in reverse to come off in order
        keys, value = pending.pop()
        name = "/".join(keys)
        extra = is_extra(name)
        if len(keys) > _MAX_DEPTH or len(tensors) + len(others) + len(pending) > _MAX_ENTRIES:
            raise CheckpointError(f"it is more than {_MAX_DEPTH} deep or has over {_MAX_ENTRIES:,} entries, the limits")
        if isinstance(value, tensor_class):
            if name in tensors:
                raise CheckpointError(f"two tensors are named {name!r}; rename one")
            tensors[name] = value
        elif isinstance(value, dict) and value and (not extra or all(map(_is_plain_key, value))):
            for key, item in reversed(list(value.items())):
                pending.append(((*keys, str(key)), item))
        elif extra:
            raise CheckpointError(
                f"the extra state {name!r} is no tensor and no dict of named tensors, so it cannot be kept; "
                "have get_extra_state return those, or run the module once if it has no state yet"
            )
        elif isinstance(value, (list, tuple)) and any(isinstance(item, (tensor_class, dict)) for item in value):
            for position in reversed(range(len(value))):
                pending.append(((*keys, str(position)), value[position]))
        elif keys:
            others.append(name)
    return tensors, others


def nested(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    """The state dict that ``load_state_dict`` takes, in which extra state is a dict again."""
    state: dict[str, Any] = {}
    for name, tensor in tensors.items():
        *parents, last = _keys(name)
        holder = state
        for parent in parents:
            if isinstance(holder, dict):
                holder = holder.setdefault(parent, {})
        if not isinstance(holder, dict) or last in holder:
            raise CheckpointError(f"{name!r} clashes with another name in the same extra state; rename one")
        holder[last] = tensor
    return state


def _keys(name: str) -> list[str]:
    """The keys that lead to a tensor. A slash separates them only inside extra state."""
    owner, extra, rest = name.partition(_EXTRA_STATE + "/")
    if not extra:
        return [name]
    return [owner + _EXTRA_STATE, *rest.split("/")]


def to_array(name: str, tensor: Tensor) -> np.ndarray:
    """A view of a tensor on the CPU, and a copy of any other."""
    try:
        return tensor.detach().cpu().resolve_conj().resolve_neg().numpy()
    except (TypeError, ValueError, RuntimeError) as error:
        first_line = str(error).partition("\n")[0]
        raise CheckpointError(
            f"{name!r} has no exact form in NumPy ({first_line[:120]}); "
            "convert bfloat16 with module.float(), make sparse tensors dense, and run a lazy module once"
        ) from error


def to_tensor(name: str, array: np.ndarray) -> Tensor:
    """A view where torch can take one: it needs native byte order, forward strides and leave to write."""
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A", "W"])
    if min(array.strides, default=0) < 0:  # NumPy calls an array contiguous whatever the stride of an axis of size 1
        array = array.copy()
    try:
        return import_torch().from_numpy(array)
    except TypeError as error:
        raise CheckpointError(f"torch has no dtype for {name!r}, which is {array.dtype}; use another format") from error


def _is_plain_key(key: object) -> bool:
    return isinstance(key, str) and "/" not in key
