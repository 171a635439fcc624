"""How soon a job that is stopped has its weights, and its replay buffer, on the disk.

PYTHONPATH=$BASELINES_CHECKOUT python -m benchmarks.stopping weights [--launcher "mpiexec -n 2"]
PYTHONPATH=$BASELINES_CHECKOUT python -m benchmarks.stopping buffer
"""

import argparse
import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import baselines_ckpt

from .common import print_table, timed

PONG = ["--env=PongNoFrameskip-v4", "--num_timesteps=1e7"]
PPO2 = ["--alg=ppo2", "--num_env=1", "--noptepochs=1", "--log_interval=1", "--save_format=ckpt"]
BUFFER_STEPS = 100_000

# Playing that many steps takes many minutes, so the buffer is filled with a few thousand, played again and again.
DEEPQ = f"""
import itertools, os, signal, time
import baselines_ckpt
from baselines import deepq
from baselines.common.atari_wrappers import make_atari

def fill_and_stop(variables, _):
    buffer = variables["replay_buffer"]
    if variables["t"] == 2000:
        for transition in itertools.islice(itertools.cycle(list(buffer._storage)), {BUFFER_STEPS}):
            buffer.add(*transition)
        os.kill(os.getpid(), signal.SIGTERM)
        open("signalled", "w").close()

env = deepq.wrap_atari_dqn(make_atari("PongNoFrameskip-v4"))
with baselines_ckpt.Run("m"):
    deepq.learn(env, "conv_only", buffer_size={BUFFER_STEPS}, learning_starts=10**6, callback=fill_and_stop)
"""


@contextlib.contextmanager
def job(*command):
    """A process in a new folder. Whatever is left of it is killed at the end of the block."""
    variables = {**os.environ, "PYTHONPATH": os.getcwd() + os.pathsep + os.environ.get("PYTHONPATH", "")}
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/output", "w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, cwd=folder, env=variables, start_new_session=True, **streams)
        try:
            yield process, Path(folder)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def until(holds, process, folder):
    while not holds():
        if process.poll() is not None and not holds():
            raise SystemExit("the job has ended too early:\n" + (folder / "output").read_text()[-2000:])
        time.sleep(0.005)


def bare_write(folder, size):
    block = os.urandom(1 << 20)

    def write():
        with open(folder / "bare", "wb") as file:
            for done in range(0, size, len(block)):
                file.write(block[: size - done])
            file.flush()
            os.fsync(file.fileno())

    return timed(write)[0]


def stop_ppo2(launcher, delay):
    """The signal goes to the launcher, if there is one. A checkpoint is whole once it has its index."""
    run = [sys.executable, "-m", "baselines_ckpt.run", *PONG, *PPO2, "--save_path=m", "--log_path=logs"]
    with job(*launcher, *run) as (process, folder):
        table = folder / "logs" / "progress.csv"
        until(lambda: table.exists() and table.read_text().count("\n") > 2, process, folder)
        time.sleep(delay)
        process.terminate()
        seconds, _ = timed(until, (folder / "m.ckpt.index").exists, process, folder)
        process.wait()
        size = sum(array.nbytes for array in baselines_ckpt.read(folder / "m").values())
        return size, seconds, bare_write(folder, size)


def stop_deepq():
    with job(sys.executable, "-c", DEEPQ) as (process, folder):
        until((folder / "signalled").exists, process, folder)
        seconds, _ = timed(until, (folder / "m.replay").exists, process, folder)
        process.wait()
        size = (folder / "m.replay").stat().st_size
        return size, seconds, bare_write(folder, size)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["weights", "buffer"])
    parser.add_argument("--launcher", type=shlex.split, default=[])
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if args.what == "weights":  # the delays spread the signals over rollouts and updates
        rounds = [stop_ppo2(args.launcher, number / args.rounds) for number in range(args.rounds)]
    else:
        rounds = [stop_deepq() for _ in range(args.rounds)]
    sizes, seconds, bare = zip(*rounds)
    figures = [median(sizes) / 1e6, median(seconds), max(seconds), median(seconds) / median(bare), os.getloadavg()[0]]
    print_table(
        ["From SIGTERM to the disk", "MB", "Median s", "Slowest s", "Against a bare synced write", "Load"],
        [[args.what, *(f"{figure:.2f}" for figure in figures)]],
    )


if __name__ == "__main__":
    main()
