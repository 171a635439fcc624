"""Hand a run on to the ranks of a script that starts itself again under MPI, as Baselines' ``mpi_fork`` does.

The first process of such a script only waits for ``mpirun``, so it has nothing to save.
"""

from __future__ import annotations

import contextlib
import functools
import os
import subprocess
import sys
from typing import Callable

from .. import signals
from ..training.run import Run, hand_over
from .command_line import flags
from .patching import wrap_now

_LAUNCHERS = ("mpirun", "mpiexec")


def hand_on(opened: Run) -> None:
    """From now on, ``mpirun ... python SCRIPT ARGUMENTS`` starts this same script under ``exec``, with the run."""

    def start(
        stock: Callable[..., None], process: subprocess.Popen[bytes], args: object, *more: object, **kwargs: object
    ) -> None:
        launcher = _launcher_of_this_script(args)
        if not launcher:
            stock(process, args, *more, **kwargs)
            return
        under_exec = [sys.executable, "-m", "baselines_ckpt", "exec", *flags.words_of(opened), *sys.argv]
        hand_over(opened)
        stock(process, launcher + under_exec, *more, **kwargs)
        signals.before_death(functools.partial(_stop_ranks, process))

    wrap_now(subprocess, "Popen.__init__", start)


def _launcher_of_this_script(command: object) -> list[str]:
    """The words that stand before this script's own command line, or none if the command is anything else."""
    this_script = [sys.executable, *sys.argv]
    if not isinstance(command, list) or command[-len(this_script) :] != this_script:
        return []
    is_launcher = os.path.basename(command[0]).startswith(_LAUNCHERS)  # Debian also has mpirun.openmpi
    return command[: -len(this_script)] if is_launcher else []


def _stop_ranks(launcher: subprocess.Popen[bytes]) -> None:
    """Or they would train on, and keep the next start from its path."""
    launcher.terminate()
    with contextlib.suppress(ChildProcessError):  # it had ended already
        os.waitpid(launcher.pid, 0)  # `wait` needs a lock that the interrupted script holds
