"""Many saves, large saves and a cold conversion.

PYTHONPATH=$BASELINES_CHECKOUT python -m benchmarks.scale
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from statistics import median

import baselines_ckpt

from .common import ATARI, FORMATS, in_fresh_process, medians, memory, peak_growth, ppo2, print_table, timed

TEN_TIMES_ATARI = (84, 588, 4)  # the dense layer, nearly all of the weights, gets ten times the inputs
SCRIPT = """
import sys, joblib, tensorflow as tf
reader = tf.train.load_checkpoint(sys.argv[1])
joblib.dump({name + ":0": reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}, sys.argv[2])
"""


def repeat(folder):
    with ppo2("cnn", ATARI) as (model, session):
        marks = []
        for rounds in (len(FORMATS), 1000):
            for number in range(rounds):
                model.load(model.save(f"{folder}/{number % 3}", format=FORMATS[number % 3]))
            marks.append((len(session.graph.get_operations()), memory()))
    (operations, before), (operations_after, after) = marks
    return [str(operations_after - operations), f"{after / before - 1:+.1%}"]


def costs(shape, folder):
    """Each operation's seconds, and its peak memory as a multiple of the data."""
    with ppo2("cnn", shape) as (model, _):
        size = sum(array.nbytes for array in baselines_ckpt.capture(model).values())
        actions = {f"Save a {format}": partial(model.save, f"{folder}/{format}", format=format) for format in FORMATS}
        actions.update({f"Load a {format}": partial(model.load, f"{folder}/{format}") for format in FORMATS})
        actions["Convert ckpt to joblib"] = partial(baselines_ckpt.convert, f"{folder}/ckpt", f"{folder}/c", force=True)
        seconds = medians(list(actions.values()), 9)
        return {name: (time, peak_growth(actions[name]) / size) for name, time in zip(actions, seconds)}


def peak_of_child(*arguments):
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return usage.ru_maxrss / 1024


def cold(*arguments):
    return map(median, zip(*(timed(peak_of_child, *arguments) for _ in range(5))))


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Ops added by 1,000 saves and loads", "Memory"], [in_fresh_process(repeat, folder)])

        large, small = (in_fresh_process(costs, shape, folder) for shape in (TEN_TIMES_ATARI, ATARI))
        rows = [[name, f"{time / small[name][0]:.1f}x", f"{peak:.2f}x"] for name, (time, peak) in large.items()]
        print_table(["200 MB", "Time, against 20 MB", "Peak memory, against the data"], rows)

        paths = [f"{folder}/ckpt.ckpt", f"{folder}/cold"]
        (seconds, peak), (tf_seconds, tf_peak) = (
            cold("-m", "baselines_ckpt", "convert", *paths, "--force"),
            cold("-c", SCRIPT, *paths),
        )
        print_table(
            ["Cold ckpt to joblib", "s", "MiB"],
            [
                ["baselines-ckpt convert", f"{seconds:.2f}", f"{peak:.0f}"],
                ["A TensorFlow script", f"{tf_seconds:.2f}", f"{tf_peak:.0f}"],
                ["Ratio", f"{tf_seconds / seconds:.1f}x", f"{tf_peak / peak:.1f}x"],
            ],
        )


if __name__ == "__main__":
    main()
