"""The name that the user may have meant."""

from __future__ import annotations

import difflib
from typing import Iterable

_SHORTLIST = 50


def nearest_hint(name: str, candidates: Iterable[str]) -> str:
    """Words to add to a message, such as `` (nearest: 'pi/w')``, or none if no candidate is close."""
    matcher = difflib.SequenceMatcher(b=name)

    def shared_letters(candidate: str) -> float:
        matcher.set_seq1(candidate)
        return matcher.quick_ratio()

    # The names of one network are all alike, so difflib would give every one of them its slow, full comparison.
    shortlist = sorted(candidates, key=shared_letters, reverse=True)[:_SHORTLIST]
    closest = difflib.get_close_matches(name, shortlist, n=1)
    return f" (nearest: {closest[0]!r})" if closest else ""
