"""Name the ``mpi`` extra when a module of Baselines fails to import mpi4py."""

from __future__ import annotations

import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Sequence, cast

import wrapt

from ..errors import CheckpointError, install_advice

_PACKAGES = tuple(f"baselines.{name}." for name in ("ddpg", "gail", "her", "ppo1", "trpo_mpi"))


class MissingMpi(CheckpointError, ModuleNotFoundError):
    """Still an ImportError, for scripts that catch one."""


def install() -> None:
    """Behind the finders that hook or adapt Baselines, which ask the later ones."""
    position = sys.meta_path.index(PathFinder) if PathFinder in sys.meta_path else 0
    sys.meta_path.insert(position, _Finder())


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name.startswith(_PACKAGES) else None
        if spec is not None and spec.loader is not None:
            spec.loader = cast(Loader, _Loader(spec.loader))
        return spec


class _Loader(wrapt.ObjectProxy):
    def exec_module(self, module: ModuleType) -> None:
        try:
            self.__wrapped__.exec_module(module)
        except ModuleNotFoundError as error:
            if isinstance(error, MissingMpi) or str(error.name).partition(".")[0] != "mpi4py":
                raise
            algorithm = module.__name__.split(".")[1]
            remedy = install_advice("mpi")
            if sys.version_info < (3, 8):  # it has no wheel there, and is compiled against the extra's MPICH
                remedy += ", and then pip install mpi4py"
            raise MissingMpi(f"{algorithm} needs mpi4py, even in one process; {remedy}") from error
