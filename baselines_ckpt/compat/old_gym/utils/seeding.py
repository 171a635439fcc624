"""gym's random generators: a seed gives the same numbers here as it did in gym 0.15."""

from __future__ import annotations

import hashlib
import os
from typing import Any

import numpy as np

from .. import error


class RandomState(np.random.RandomState):
    """NumPy's old generator, with the one method of the new that Gymnasium's envs and spaces miss in it."""

    integers = np.random.RandomState.randint

    def __reduce__(self) -> tuple[Any, ...]:
        # NumPy's own recipe would copy this as a plain RandomState.
        return type(self), (), self.get_state(legacy=False)


def np_random(seed: int | None = None) -> tuple[RandomState, int]:
    """A generator, and the seed that gives it again."""
    if seed is not None and not (isinstance(seed, (int, np.integer)) and seed >= 0):
        raise error.Error(f"a seed must be a non-negative integer or None, not {seed!r}")
    seed = create_seed(seed)
    high_word, low_word = divmod(hash_seed(seed), 2**32)
    return RandomState([low_word, high_word] if high_word else [low_word]), seed


def hash_seed(seed: int | None = None, max_bytes: int = 8) -> int:
    """Scramble a seed, so that the consecutive seeds of parallel envs give unrelated numbers."""
    if seed is None:
        seed = create_seed(max_bytes=max_bytes)
    digest = hashlib.sha512(str(seed).encode()).digest()
    return int.from_bytes(digest[:max_bytes], "little")


def create_seed(a: int | str | None = None, max_bytes: int = 8) -> int:
    """A seed of at most `max_bytes` from a number, from a text, or from the operating system."""
    if a is None:
        return int.from_bytes(os.urandom(max_bytes), "little")
    if isinstance(a, str):
        padded = a.encode() + hashlib.sha512(a.encode()).digest()
        return int.from_bytes(padded[:max_bytes], "little")
    if isinstance(a, (int, np.integer)):
        return int(a) % 256**max_bytes
    raise error.Error(f"a seed must be an integer, a string or None, not {a!r}")
