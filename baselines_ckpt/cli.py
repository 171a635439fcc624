"""``baselines-ckpt``."""

from __future__ import annotations

import argparse
import collections
import io
import json
import logging
import os
import sys
from typing import Callable, Sequence

from . import bulk, comparison, console, conversion, exporters, formats, inspection
from ._version import __version__
from .checkpoint import Checkpoint
from .console import printable
from .errors import CheckpointError

_NO_NETWORK = "A converted .meta holds the variables but no network. For the full graph, model.load it and model.save."


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return console.run(lambda: args.run(args))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="baselines-ckpt", description="Convert, inspect, compare and export saved policies."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, dest="command")

    def command(
        name: str, run: Callable[[argparse.Namespace], int], about: str, example: str
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, help=about, description=about, epilog=f"example: {parser.prog} {name} {example}"
        )
        added.set_defaults(run=run)
        return added

    convert = command("convert", _convert, "write a save in another format, bit for bit", "pong pong.ckpt")
    convert.add_argument("source")
    convert.add_argument("destination")
    convert.add_argument("--to", metavar="|".join(formats.WRITABLE), help="default: by suffix, or else joblib")
    convert.add_argument("--force", action="store_true", help="replace an existing save")
    convert.add_argument("--policy-only", action="store_true", help="leave out optimizer state")
    convert.add_argument(
        "--rename", action="append", type=console.rename_pair, metavar="OLD=NEW", help="rename a name or a scope"
    )
    convert.add_argument("--like", metavar="OTHER_SAVE", help="give an unnamed list the names of this save")
    convert.add_argument("--recursive", action="store_true", help="convert a whole tree of runs into another folder")

    inspect = command("inspect", _inspect, "show what a save holds", "pong.ckpt --json")
    inspect.add_argument("path")
    inspect.add_argument("--json", action="store_true", help="print JSON, for scripts")

    diff = command(
        "diff", _diff, "compare two saves; exit with 0 if same, 1 if different, 2 on trouble", "pong pong.ckpt"
    )
    diff.add_argument("a", metavar="A")
    diff.add_argument("b", metavar="B")
    diff.add_argument("--atol", type=tolerance, default=0, help="absolute difference to allow")
    diff.add_argument("--rtol", type=tolerance, default=0, help="difference to allow, relative to B")

    for reader in (convert, inspect, diff):
        reader.add_argument("--policy", metavar="ID", help="which policy of an RLlib checkpoint to read")
    exporters.add_arguments(
        command("export", exporters.run_command, "write a policy for ONNX or torch", "pong pong.onnx")
    )
    return parser


def tolerance(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


def _convert(args: argparse.Namespace) -> int:
    if args.recursive:
        return _convert_tree(args)
    format = formats.destination(args.destination, args.to).format
    options = {name: getattr(args, name) for name in ("force", "policy", "policy_only", "like")}
    path = conversion.convert(args.source, args.destination, args.to, rename=dict(args.rename or ()), **options)
    print(f"Wrote {printable(path)} ({format}).", *[_NO_NETWORK] * (format == "ckpt"), sep="\n")
    return 0


def _convert_tree(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    format = formats.chosen_format(args.destination, args.to)
    if format is None:
        raise CheckpointError(f"--recursive needs a format; add --to {'|'.join(formats.WRITABLE)}")
    like = None if args.like is None else formats.read(args.like)

    def read(file: str) -> Checkpoint:
        return conversion.edited(
            formats.read_exactly(file, args.policy), args.policy_only, dict(args.rename or ()), like
        )

    tree = bulk.Tree(args.source, args.destination, format)
    counts: collections.Counter[str] = collections.Counter()
    for file in tqdm(tree.files, unit="file", disable=None):
        status, reason = tree.convert(file, read, args.force)
        counts[status] += 1
        if reason:
            failed = status == bulk.FAILED
            tqdm.write(f"{'error' if failed else 'skipped'}: {printable(reason)}", sys.stderr if failed else sys.stdout)
    if format == "ckpt" and counts[bulk.CONVERTED]:
        print(_NO_NETWORK)
    print(", ".join(f"{counts[status]} {status}" for status in (bulk.CONVERTED, bulk.DONE, bulk.NO_SAVE, bulk.FAILED)))
    return int(bool(counts[bulk.FAILED]) or not counts[bulk.CONVERTED] + counts[bulk.DONE])


def _inspect(args: argparse.Namespace) -> int:
    description = inspection.describe(formats.read(args.path, args.policy))
    print(json.dumps(description, indent=2) if args.json else "\n".join(map(printable, inspection.lines(description))))
    return 0


def _diff(args: argparse.Namespace) -> int:
    first, second = (formats.read(path, args.policy) for path in (args.a, args.b))
    found = comparison.differences(first, second, args.atol, args.rtol)
    for name, description, tolerated in found:
        print(f"{printable(name)}: {description}{' (within tolerance)' if tolerated else ''}")
    differing = sum(not difference.tolerated for difference in found)
    print(f"{differing} of {len({*first, *second})} tensors differ")
    return int(differing > 0)
