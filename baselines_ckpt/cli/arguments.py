"""Arguments that several commands take."""

from __future__ import annotations

import argparse


def add_policy(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--policy", metavar="ID", help="which policy of an RLlib checkpoint to read")
