"""The state of NumPy's and Python's global random number generators, as JSON values."""

from __future__ import annotations

import base64
import random
from typing import Any, Sequence

import numpy as np


def state() -> dict[str, Any]:
    _, numpy_words, *numpy_rest = np.random.get_state()
    version, python_words, next_gaussian = random.getstate()
    return {"numpy": [_text(numpy_words), *numpy_rest], "python": [version, _text(python_words), next_gaussian]}


def restore(saved: dict[str, Any]) -> None:
    numpy_words, position, has_gaussian, gaussian = saved["numpy"]
    words = _words(numpy_words)
    if not 0 <= position <= len(words):  # NumPy would read outside its table
        raise ValueError("the generator's position is out of range")
    np.random.set_state(("MT19937", words, position, has_gaussian, gaussian))
    version, python_words, next_gaussian = saved["python"]
    random.setstate((version, tuple(_words(python_words).tolist()), next_gaussian))


def _text(words: Sequence[int] | Any) -> str:
    return base64.b64encode(np.array(words, "<u4").tobytes()).decode()


def _words(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), "<u4")
