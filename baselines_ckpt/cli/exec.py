"""``baselines-ckpt exec``."""

from __future__ import annotations

import argparse
import atexit
import contextlib
import sys
import threading
from typing import Callable

from .. import formats
from ..compat import program
from ..errors import CheckpointError, printable
from ..shim.command_line import flags
from .console import TROUBLE

ABOUT = "run a script written for TensorFlow 1 and old gym, unedited"
EXAMPLE = "train.py --its-own-flags"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False  # or the script's own --save would be an ambiguous flag of ours
    parser.usage = "%(prog)s [OPTION ...] (SCRIPT | -m MODULE) [ARGUMENT ...]"
    parser.add_argument(
        "program", nargs=argparse.REMAINDER, metavar="SCRIPT", help="what follows it is passed on to it"
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as python -m does")
    parser.add_argument(
        "--adopt",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="an installed package that needs the old libraries too; may be repeated",
    )
    flags.add_run_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Our own errors are a line each. The program's end it as they would under ``python``."""
    held = contextlib.ExitStack()
    try:
        saving = flags.run_from(
            args, total_timesteps=args.num_timesteps, load_path=args.load_path, normalize=args.normalize
        )
        if saving and saving.save_path:  # now, and not after a day of training
            formats.check_writable(formats.destination(saving.save_path, saving.save_format))
        for path in (args.load_path, args.normalize):
            if path is not None and not args.resume:
                formats.read(path)
        start = _prepare(args)
        if saving:
            held.enter_context(saving)
    except CheckpointError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return TROUBLE
    try:
        with held:
            start()
            if saving and any(_is_waited_for(thread) for thread in threading.enumerate()):  # which may be training
                atexit.register(held.pop_all().close)
    except BaseException:
        program.start_traceback_at_program()
        raise
    return 0


def _is_waited_for(thread: threading.Thread) -> bool:
    return not thread.daemon and thread is not threading.current_thread() and "baselines_ckpt" not in thread.name


def _prepare(args: argparse.Namespace) -> Callable[[], None]:
    words = args.program[1:] if args.program[:1] == ["--"] else args.program
    if not words:
        raise CheckpointError("name the program to run: exec train.py, or exec -m my_lab.train")
    return program.prepare(words[0], words[1:], is_module=args.is_module, packages=args.adopt)
