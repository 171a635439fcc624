"""Name the ``mpi`` extra when a module of Baselines fails to import mpi4py."""

from __future__ import annotations

import sys
from types import ModuleType

from ..compat import loading
from ..errors import CheckpointError, install_advice

_PACKAGES = tuple(f"baselines.{name}." for name in ("ddpg", "gail", "her", "ppo1", "trpo_mpi"))


class MissingMpi(CheckpointError, ModuleNotFoundError):
    """Still an ImportError, for scripts that catch one."""


def install() -> None:
    loading.around_import(_name_the_extra, lambda name: name.startswith(_PACKAGES))


def _name_the_extra(execute: loading.Execute, module: ModuleType) -> None:
    try:
        execute(module)
    except ModuleNotFoundError as error:
        if isinstance(error, MissingMpi) or str(error.name).partition(".")[0] != "mpi4py":
            raise
        algorithm = module.__name__.split(".")[1]
        remedy = install_advice("mpi")
        if sys.version_info < (3, 8):  # it has no wheel there, and is compiled against the extra's MPICH
            remedy += ", and then pip install mpi4py"
        raise MissingMpi(f"{algorithm} needs mpi4py, even in one process; {remedy}") from error
