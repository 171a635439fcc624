"""How far a file may grow when it is unpacked. The writers keep to the same limit as the readers."""

from __future__ import annotations

from ...errors import CheckpointError

# Trained weights shrink by a tenth, and by two thirds beside fresh optimizer slots.
ALWAYS_ALLOWED = 256 << 20
MAX_GROWTH = 20


def size_limit(stored: int) -> int:
    """The most that a file of this many bytes may unpack to."""
    return max(ALWAYS_ALLOWED, MAX_GROWTH * stored)


def check_size(unpacked: int, stored: int) -> None:
    if unpacked > size_limit(stored):
        raise CheckpointError(
            f"it unpacks to more than {size_limit(stored) >> 20} MiB, the limit for a file of its size; "
            "if you trust it, store it uncompressed"
        )
