"""The flags that tell about a stock save's network. ``Hints.parse`` checks their values."""

from __future__ import annotations

import argparse


def add_hints(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--activation", metavar="tanh|relu|...", help="of a stock save's mlp (default: Baselines')")
    parser.add_argument("--obs-shape", metavar="84,84,4", help="of one observation, for a stock save")
    parser.add_argument("--env", metavar="ID", help="the env that the policy acts in, which tells its spaces")
    parser.add_argument("--normalize", metavar="FILE", help="VecNormalize's statistics, such as obs_rms.pkl")
