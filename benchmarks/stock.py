"""Saves, loads and swaps against stock Baselines and against the bare disk.

PYTHONPATH=$BASELINES_CHECKOUT python -m benchmarks.stock

Files go to a temporary folder, so set TMPDIR to the disk that you care about.
"""

import os
import tempfile
from functools import partial

import baselines_ckpt

from .common import ATARI, FORMATS, in_fresh_process, medians, ppo2, print_table

ROUNDS = 41
STOCK_ROUNDS = 5  # each stock call grows the graph and slows the next, so more would flatter us


def bare_save(session, variables, path):
    with open(path + ".new", "wb") as file:
        file.writelines(array.tobytes() if not array.ndim else array.data for array in session.run(variables))
        file.flush()
        os.fsync(file.fileno())
    os.replace(path + ".new", path)


def stock_seconds(network, shape, folder):
    from baselines.common import tf_util

    seconds = {}
    for name, path in [("save_variables", "j"), ("load_variables", "j"), ("save_state", "s"), ("load_state", "s")]:
        with ppo2(network, shape):
            unhooked = getattr(tf_util, name).__wrapped__
            (seconds[name],) = medians([partial(unhooked, f"{folder}/stock/{path}")], STOCK_ROUNDS)
    return seconds


def measure(network, shape):
    with tempfile.TemporaryDirectory() as folder:
        against = stock_seconds(network, shape, folder)
        with ppo2(network, shape) as (model, session):
            bare = partial(bare_save, session, session.graph.get_collection("variables"), f"{folder}/bare")
            *saves, against["bare"] = medians(
                [*(partial(model.save, f"{folder}/{f}", format=f) for f in FORMATS), bare], ROUNDS
            )
            save = dict(zip(FORMATS, saves))

            def load(source):
                return medians([partial(model.load, source)], ROUNDS)[0]

            rows = [
                ("Load our joblib", load(f"{folder}/joblib"), "load_variables"),
                ("Load a stock joblib", load(f"{folder}/stock/j"), "load_variables"),
                ("Load our ckpt", load(f"{folder}/ckpt"), "load_state"),
                ("Load a stock ckpt", load(f"{folder}/stock/s"), "load_state"),
                ("Swap a policy from memory", load(baselines_ckpt.capture(model, policy_only=True)), "load_variables"),
                ("Save a ckpt", save["ckpt"], "save_state"),
                ("Save a joblib", save["joblib"], "save_variables"),
                *((f"Save a {format}", save[format], "bare") for format in FORMATS),
            ]
    return [(name, ours, other, against[other]) for name, ours, other in rows]


def main():
    for network, shape in [("cnn", ATARI), ("mlp", (4,))]:
        rows = []
        for name, ours, other, theirs in in_fresh_process(measure, network, shape):
            ratio = f"{ours / theirs:.2f}x the time" if other == "bare" else f"{theirs / ours:.1f}x the speed"
            rows.append([name, f"{ours * 1e3:.2f}", other, f"{theirs * 1e3:.2f}", ratio])
        print_table([network, "ms", "Against", "ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
