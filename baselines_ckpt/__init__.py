"""Save, load, convert and export OpenAI Baselines policies. Importing this hooks Baselines, now or when it loads."""

from . import compat, shim
from ._version import __version__
from .checkpoint import Checkpoint
from .errors import CheckpointError, CheckpointWarning
from .exporters import export, to_sb3, to_torch
from .formats import configure, read, write
from .live.transfer import capture, load, save
from .snapshots import Snapshots
from .tools.conversion import convert
from .tools.evaluation import evaluate
from .training import Run

__all__ = [
    "Checkpoint",
    "CheckpointError",
    "CheckpointWarning",
    "Run",
    "Snapshots",
    "__version__",
    "capture",
    "configure",
    "convert",
    "evaluate",
    "export",
    "load",
    "read",
    "save",
    "to_sb3",
    "to_torch",
    "write",
]

compat.install()
shim.install()
