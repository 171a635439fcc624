"""``baselines-ckpt``. Each command is a module with ``ABOUT``, ``EXAMPLE``, ``add_arguments`` and ``run``."""

from __future__ import annotations

import argparse
import io
import logging
import os
import sys
from typing import Sequence

from .._version import __version__
from . import console, convert, diff, evaluate, exec, export, inspect

_COMMANDS = {"convert": convert, "inspect": inspect, "diff": diff, "export": export, "evaluate": evaluate, "exec": exec}


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    if args.command == "exec":  # The program must find logging, its streams and its errors as `python` leaves them.
        return args.run(args)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return console.run(lambda: args.run(args))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="baselines-ckpt",
        description="Convert, inspect, compare, export and play saved policies, and run old scripts.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, dest="command")
    for name, module in _COMMANDS.items():
        example = f"example: {parser.prog} {name} {module.EXAMPLE}"
        command = commands.add_parser(name, help=module.ABOUT, description=module.ABOUT, epilog=example)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return parser
