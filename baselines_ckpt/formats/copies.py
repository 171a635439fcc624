"""Hold weights still for a save that happens later."""

from __future__ import annotations

import json

from ..checkpoint import Checkpoint
from ..storage.background import Buffer
from .parts import buffers, record


def frozen(weights: Checkpoint, buffer: Buffer | None) -> Checkpoint:
    """A copy that nothing changes. Without a buffer the arrays are shared, for those that are copies already."""
    metadata = json.loads(record.encode(weights))["metadata"]  # which also refuses now what cannot be saved
    if buffer is None:
        return Checkpoint(weights, metadata)
    sizes = {name: array.nbytes + buffers.padding(array.nbytes) for name, array in weights.items()}
    space = buffer.of_size(sum(sizes.values()))
    arrays, start = {}, 0
    for name, array in weights.items():
        arrays[name] = space[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
        arrays[name][...] = array
        start += sizes[name]
    return Checkpoint(arrays, metadata)
