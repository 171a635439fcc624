"""The flags that ``baselines.run`` gains."""

from __future__ import annotations

import argparse
from typing import Callable

from .. import formats
from ..errors import CheckpointError


def extended_parser(stock: Callable[[], argparse.ArgumentParser]) -> argparse.ArgumentParser:
    parser = stock()
    add = parser.add_argument_group("baselines_ckpt").add_argument
    add("--save_format", metavar="|".join(formats.WRITABLE), help="format of every save of this run")
    add("--policy_only", action="store_true", help="save what acting needs, without optimizer state")
    add("--save_every", type=_count, metavar="STEPS", help="also save periodically, into SAVE_PATH.snapshots")
    add("--keep_last", type=_count, metavar="N", help="of the periodic saves, keep the newest N")
    add("--keep_best", type=_count, metavar="N", help="of the periodic saves, keep the N best by mean return")
    add("--resume", action="store_true", help="go on from the newest save of --save_path, if there is one")
    # Baselines would evaluate it, and take 2024 for a number.
    add("--load_path", help="save to start from, in any format")
    add("--load_rename", action="append", type=rename_pair, metavar="OLD=NEW", help="rename a saved name or scope")
    add("--load_only", action="append", metavar="SCOPE", help="load only this name or scope of the model")
    return parser


def check(args: argparse.Namespace) -> None:
    formats.known_format(args.save_format)
    for flag, needed in [
        ("save_every", "save_path"),
        ("resume", "save_path"),
        ("keep_last", "save_every"),
        ("keep_best", "save_every"),
        ("load_rename", "load_path"),
        ("load_only", "load_path"),
    ]:
        if getattr(args, flag) and not getattr(args, needed):
            raise CheckpointError(f"--{flag} needs --{needed}; add it")


def rename_pair(text: str) -> tuple[str, str]:
    old, equals, new = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not OLD=NEW")
    return old, new


def _count(text: str) -> int:
    try:
        number = float(text)  # 1e5, as people write --num_timesteps
    except ValueError:
        number = 0
    if number < 1 or not number.is_integer():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(number)
