"""``baselines-ckpt export``."""

from __future__ import annotations

import argparse

from ..errors import printable
from ..exporters import files
from ..exporters.stock import ACTIVATIONS
from ..storage import atomic

ABOUT = "write a policy for ONNX or torch"
EXAMPLE = "pong pong.onnx"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a save that has names, in any format")
    parser.add_argument("destination", help="NAME.onnx, or NAME.pt2 for a torch.export program")
    parser.add_argument("--activation", choices=list(ACTIVATIONS), help="of a stock save's mlp (default: Baselines')")
    parser.add_argument("--obs-shape", metavar="84,84,4", help="of one observation, for a stock save")
    parser.add_argument("--force", action="store_true", help="replace the destination if it exists")


def run(args: argparse.Namespace) -> int:
    path = files.destination(args.destination)
    atomic.check_replaceable(path, args.force)  # before the seconds that a back end takes to start
    network = files.read(args.source, args.activation, args.obs_shape)
    for assumption in network.assumptions:
        print(f"Assuming that {assumption}")
    files.write(network, path, overwrite=args.force)
    inputs = [f"obs ({network.obs_dtype} [{', '.join(map(str, ['batch', *network.obs_shape]))}])"]
    inputs += ["state", "mask"] if network.state_size else []
    print(f"Wrote {printable(path)}: {', '.join(inputs)} -> {', '.join(network.outputs)}")
    return 0
