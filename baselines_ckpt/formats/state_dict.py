"""A torch state dict as named arrays, and back. What has no exact form as an array is refused by name."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from ..errors import CheckpointError, require

_EXTRA_STATE = "_extra_state"
_MAX_DEPTH = 16
_MAX_ENTRIES = 1_000_000


def import_torch() -> Any:
    return require("torch", extra="torch", purpose="a .pt file")


def is_extra(name: str) -> bool:
    """Whether this names what a module's ``get_extra_state`` gave, or a part of it."""
    return _EXTRA_STATE + "/" in name + "/"


def flattened(state: Any) -> tuple[dict[str, Any], list[str]]:
    """The tensors in a nest of dicts and lists, with nested names joined by ``/``, and the names of all else."""
    torch = import_torch()
    tensors: dict[str, Any] = {}
    others: list[str] = []
    pending: list[tuple[tuple[str, ...], Any]] = [((), state)]
    while pending:
        keys, value = pending.pop()
        name = "/".join(keys)
        extra = is_extra(name)
        if len(keys) > _MAX_DEPTH or len(tensors) + len(others) + len(pending) > _MAX_ENTRIES:
            raise CheckpointError(f"it is more than {_MAX_DEPTH} deep or has over {_MAX_ENTRIES:,} entries, the limits")
        if isinstance(value, torch.Tensor):
            if name in tensors:
                raise CheckpointError(f"two tensors are named {name!r}; rename one")
            tensors[name] = value
        elif isinstance(value, dict) and value and (not extra or all(map(_is_plain_key, value))):
            pending += [((*keys, str(key)), item) for key, item in value.items()][::-1]
        elif extra:
            raise CheckpointError(
                f"the extra state {name!r} is no tensor and no dict of named tensors, so it cannot be kept; "
                "have get_extra_state return those, or run the module once if it has no state yet"
            )
        elif isinstance(value, (list, tuple)) and any(isinstance(item, (torch.Tensor, dict)) for item in value):
            pending += [((*keys, str(position)), item) for position, item in enumerate(value)][::-1]
        elif keys:
            others.append(name)
    return tensors, others


def nested(tensors: Mapping[str, Any]) -> dict[str, Any]:
    """The state dict that ``load_state_dict`` takes, in which extra state is a dict again."""
    state: dict[str, Any] = {}
    for name, tensor in tensors.items():
        owner, extra, rest = name.partition(_EXTRA_STATE + "/")
        *parents, last = [owner + _EXTRA_STATE, *rest.split("/")] if extra else [name]
        holder = state
        for parent in parents:
            holder = holder.setdefault(parent, {}) if isinstance(holder, dict) else holder
        if not isinstance(holder, dict) or last in holder:
            raise CheckpointError(f"{name!r} clashes with another name in the same extra state; rename one")
        holder[last] = tensor
    return state


def to_array(name: str, tensor: Any) -> np.ndarray:
    """A view of a tensor on the CPU, and a copy of any other."""
    try:
        return tensor.detach().cpu().resolve_conj().resolve_neg().numpy()
    except (TypeError, ValueError, RuntimeError) as error:
        raise CheckpointError(
            f"{name!r} has no exact form in NumPy ({str(error).partition(chr(10))[0][:120]}); "
            "convert bfloat16 with module.float(), make sparse tensors dense, and run a lazy module once"
        ) from error


def to_tensor(name: str, array: np.ndarray) -> Any:
    """A view where torch can take one: it needs native byte order, forward strides and leave to write."""
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A", "W"])
    try:
        # NumPy calls an array contiguous whatever the stride of an axis of size 1.
        return import_torch().from_numpy(array.copy() if min(array.strides, default=0) < 0 else array)
    except TypeError as error:
        raise CheckpointError(f"torch has no dtype for {name!r}, which is {array.dtype}; use another format") from error


def _is_plain_key(key: Any) -> bool:
    return isinstance(key, str) and "/" not in key
