"""``baselines-ckpt diff``."""

from __future__ import annotations

import argparse

from .. import formats
from ..errors import printable
from ..tools import comparison
from . import arguments

ABOUT = "compare two saves; exit with 0 if same, 1 if different, 2 on trouble"
EXAMPLE = "pong pong.ckpt"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A")
    parser.add_argument("b", metavar="B")
    parser.add_argument("--atol", type=tolerance, default=0, help="absolute difference to allow")
    parser.add_argument("--rtol", type=tolerance, default=0, help="difference to allow, relative to B")
    arguments.add_policy(parser)


def tolerance(text: str) -> float:
    if not float(text) >= 0:  # which NaN is not either
        raise ValueError(text)
    return float(text)


def run(args: argparse.Namespace) -> int:
    first = formats.read(args.a, args.policy)
    second = formats.read(args.b, args.policy)
    found = comparison.differences(first, second, args.atol, args.rtol)
    for name, description, tolerated in found:
        remark = " (within tolerance)" if tolerated else ""
        print(f"{printable(name)}: {description}{remark}")
    differing = sum(not difference.tolerated for difference in found)
    print(f"{differing} of {len({*first, *second})} tensors differ")
    return 1 if differing else 0
