"""One policy out of an RLlib checkpoint, read without Ray. Only that policy's files and its filter's are opened.

layout, state_files    where RLlib puts its files, and how to open one
weights, configs       where in them a policy's weights are, and where its config and its spaces
observation_filter     how a filter's statistics become arrays
settings               how a config becomes JSON
"""

from .layout import claims, recognises
from .weights import as_checkpoint, choose, read

__all__ = ["as_checkpoint", "choose", "claims", "read", "recognises"]
