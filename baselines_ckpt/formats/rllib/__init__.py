"""One policy out of an RLlib checkpoint, read without Ray. Only that policy's files and its filter's are opened.

``layout`` knows where RLlib puts its files, ``weights`` what is in them, and ``observation_filter`` how a filter's
statistics become arrays.
"""

from .layout import claims, recognises
from .weights import as_checkpoint, choose, read

__all__ = ["as_checkpoint", "choose", "claims", "read", "recognises"]
