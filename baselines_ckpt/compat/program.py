"""Run a script or a module as `python` would, with all of the user's code adopted."""

from __future__ import annotations

import builtins
import functools
import importlib.machinery
import importlib.util
import os
import pkgutil
import runpy
import sys
from types import ModuleType, TracebackType
from typing import Callable, Sequence

from ..errors import CheckpointError
from . import adoption, hooks, workers
from .stack import LEGACY


def prepare(target: str, arguments: Sequence[str], *, is_module: bool, packages: Sequence[str]) -> Callable[[], None]:
    """Set the process up for the program, and return the function that runs it."""
    packages = list(packages)
    for package in packages:
        adoption.check_name(package)

    if is_module:
        _put_first_on_path(os.getcwd())
        start = _module(target)
        packages.append(target.partition(".")[0])  # It may be installed in site-packages.
    else:
        start = _script(target)
    sys.argv = [target, *arguments]

    for package in packages:
        if importlib.util.find_spec(package.partition(".")[0]) is None:
            raise CheckpointError(f"there is no module named {package}; install it, or put its folder on PYTHONPATH")
    if not LEGACY:
        hooks.adopt_whole_program()
        adoption.adopted.packages.update(packages)
        if not is_module and not adoption.is_outside_site_packages(target):
            adoption.adopted.packages.add("__main__")
    workers.pass_on_adoption()
    return start


def _module(name: str) -> Callable[[], None]:
    if name.endswith(".py") or not all(name.split(".")) or os.sep in name:
        raise CheckpointError(f"-m takes a module's name, such as my_lab.train; to run the file {name}, leave out -m")
    return functools.partial(_run_as_main, name, alter_argv=True)


def _script(path: str) -> Callable[[], None]:
    path = os.path.abspath(os.path.expanduser(path))
    if pkgutil.get_importer(path) is not None:  # a folder or a zip file, with a __main__.py
        _put_first_on_path(path)
        return functools.partial(_run_as_main, "__main__", alter_argv=False)

    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise CheckpointError(f"cannot open the script {path}: {error.strerror}; for a module, add -m") from error
    _put_first_on_path(os.path.dirname(os.path.realpath(path)))

    def start() -> None:
        loader = importlib.machinery.SourceFileLoader("__main__", path)
        names = vars(_new_main_module())
        names.update(__file__=path, __cached__=None, __loader__=loader)
        exec(compile(source, path, "exec", dont_inherit=True), names)

    return start


def _run_as_main(module: str, alter_argv: bool) -> None:
    _new_main_module()
    # What `python -m` itself calls. `runpy.run_module` takes `__main__` away before threads and atexit are done.
    runpy._run_module_as_main(module, alter_argv)  # type: ignore[attr-defined]


def _put_first_on_path(folder: str) -> None:
    """Replace the entry that Python made for our own command, unless -I or -P kept it from making one."""
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = folder


def _new_main_module() -> ModuleType:
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    return main


def start_traceback_at_program() -> None:
    """Leave the frames that started the program out of the report of the exception that is ending it."""
    report = sys.excepthook

    def report_without_our_frames(
        kind: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        entry = traceback
        while entry is not None and entry.tb_frame.f_globals is not globals():
            entry = entry.tb_next
        if entry is not None:
            traceback = entry.tb_next
        report(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = report_without_our_frames
