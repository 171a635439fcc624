"""How long a save holds its caller, beside Orbax and torch.distributed.checkpoint, and what that gives a run.

python benchmarks/background.py held     needs orbax-checkpoint and torch
python benchmarks/background.py folder   needs TensorFlow
python benchmarks/background.py run      needs Baselines master
"""

import argparse
import itertools
import shutil
import statistics
import tempfile
import time
from concurrent.futures import Future
from pathlib import Path
from unittest import mock

import numpy as np
from common import medians, print_table, timed

import baselines_ckpt

TENSORS = 40


def contenders(arrays):
    """Each starts a save to a path, and returns a function that waits for it."""
    import orbax.checkpoint as orbax
    import torch
    import torch.distributed.checkpoint as distributed

    module = torch.nn.ParameterDict({name: torch.from_numpy(array) for name, array in arrays.items()})
    checkpointer = orbax.AsyncCheckpointer(orbax.StandardCheckpointHandler())

    def one_copy(path):
        copies = [array.copy() for array in arrays.values()]
        return copies.clear

    def ours_in_the_foreground(path):
        baselines_ckpt.write(path, arrays)
        return lambda: None

    def with_orbax(path):
        checkpointer.save(path, args=orbax.args.StandardSave(arrays))
        return checkpointer.wait_until_finished

    def with_torch(path):
        return distributed.async_save(module.state_dict(), checkpoint_id=path, no_dist=True).result

    return {
        "One copy of the weights": one_copy,
        "`write`": ours_in_the_foreground,
        "`write(background=True)`": lambda path: baselines_ckpt.write(path, arrays, background=True).result,
        "`save(module, background=True)`": lambda path: baselines_ckpt.save(module, path, background=True).result,
        "Orbax, async": with_orbax,
        "torch.distributed.checkpoint, async": with_torch,
    }


def held(folder, rounds):
    columns = []
    for megabytes in (20, 193):
        random = np.random.RandomState(0)
        arrays = {f"w{n}": random.rand(megabytes * 10**6 // 4 // TENSORS).astype("f4") for n in range(TENSORS)}
        starters = contenders(arrays)
        seconds = {name: [] for name in starters}
        for _ in range(rounds + 1):
            for name, start in starters.items():  # in turns, so that a slow spell hits them alike
                (folder / "round").mkdir()
                duration, wait = timed(start, str(folder / "round" / "m"))
                wait()
                seconds[name].append(duration)
                shutil.rmtree(folder / "round")
        columns.append({name: statistics.median(values[1:]) for name, values in seconds.items()})

    def cell(column, name):
        return f"{1000 * column[name]:.1f} ms ({column[name] / column['One copy of the weights']:.2f})"

    rows = [[name, *(cell(column, name) for column in columns)] for name in columns[0]]
    print_table(["The caller is held for (in copies)", "20 MB", "193 MB"], rows)


def folder_size(folder, rounds):
    def saver(place, tensors, others=0):
        place.mkdir()
        lines = ['model_checkpoint_path: "0.ckpt"\n']
        for number in range(others):
            lines.append(f'all_model_checkpoint_paths: "{number}.ckpt"\n')
            for suffix in (".index", ".meta", ".data-00000-of-00001"):
                (place / f"{number}.ckpt{suffix}").touch()
        (place / "checkpoint").write_text("".join(lines))
        arrays, numbers = {f"w{n}": np.zeros(4) for n in range(tensors)}, itertools.count(others)
        return lambda: baselines_ckpt.write(place / f"{next(numbers)}.ckpt", arrays)

    cases = {
        "1 tensor, in an empty folder": saver(folder / "empty", 1),
        "1 tensor, beside 5,000 others": saver(folder / "full", 1, others=5000),
        "200 tensors, in an empty folder": saver(folder / "wide", 200),
    }
    seconds = medians(list(cases.values()), rounds)
    print_table(["A ckpt of", "Takes"], [[name, f"{1000 * value:.1f} ms"] for name, value in zip(cases, seconds)])


def run(folder, rounds):
    """ppo2 with a network of 25 MB, Adam included, and a snapshot after every update."""
    from baselines import logger
    from baselines.common.vec_env import DummyVecEnv
    from baselines.ppo2 import ppo2

    from baselines_ckpt.compat import gym, tf

    logger.configure(str(folder / "logs"), format_strs=[])
    add, numbers, batch, updates = baselines_ckpt.Snapshots.add, itertools.count(), 128, 10

    def add_and_wait(snapshots, model, step, score, background):
        future = Future()
        future.set_result(add(snapshots, model, step, score))
        return future

    def steps_per_second(adding):
        settings = {"save_every": batch, "keep_last": 2} if adding else {}
        moments = []
        with tf.Graph().as_default(), tf.Session(), mock.patch.object(baselines_ckpt.Snapshots, "add", adding):  # noqa: SIM117
            with baselines_ckpt.Run(folder / f"m{next(numbers)}", **settings):
                ppo2.learn(
                    network="mlp",
                    num_hidden=1440,
                    env=DummyVecEnv([lambda: gym.make("CartPole-v1")]),
                    nsteps=batch,
                    noptepochs=1,
                    total_timesteps=batch * (updates + 1),
                    update_fn=lambda update: moments.append(time.perf_counter()),
                )
        return batch * updates / (moments[-1] - moments[0])

    cases = {"None": None, "In the foreground": add_and_wait, "In the background": add}
    speeds = [[steps_per_second(adding) for adding in cases.values()] for _ in range(rounds)]
    rows = [[name, f"{statistics.median(column):.0f}"] for name, column in zip(cases, zip(*speeds))]
    print_table(["Snapshots", "Steps per second"], rows)


if __name__ == "__main__":
    parts = {"held": held, "folder": folder_size, "run": run}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        parts[arguments.part](Path(temporary), arguments.rounds)
