"""Training speed on this stack against stock Baselines on TensorFlow 1.15, in env steps per CPU second.

PYTHONPATH=$BASELINES_CHECKOUT python -m benchmarks.training LEGACY_PYTHON [ALGORITHM ...]
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from typing import NamedTuple

from .common import print_table

ROUNDS = 15


class Workload(NamedTuple):
    env: str
    warm_up_steps: int  # enough to build the graph and to reach the phase in which the algorithm learns
    round_steps: int  # a whole number of the algorithm's cycles of acting and learning
    flags: tuple = ()


WORKLOADS = {
    "ppo2": Workload("CartPole-v1", 2100, 2048),
    "deepq": Workload("CartPole-v1", 1100, 100),
    "a2c": Workload("CartPole-v1", 500, 250),
    "acer": Workload("CartPole-v1", 600, 200, ("--replay_start=200",)),
    "acktr": Workload("CartPole-v1", 2400, 400),
    "trpo_mpi": Workload("CartPole-v1", 1100, 1024),
    "ddpg": Workload("MountainCarContinuous-v0", 200, 100),
    "her": Workload("Reach-v0", 100, 50, ("--n_cycles=1000",)),
}


@contextlib.contextmanager
def paused_run(python, side, algorithm):
    """Start training and warm up. Yields a function that trains for a round, and returns its steps per CPU second."""
    env, warm_up_steps, round_steps, flags = WORKLOADS[algorithm]
    command = [python, "-m", "benchmarks.timed_run", side, str(warm_up_steps), str(round_steps)]
    command += [f"--alg={algorithm}", f"--env={env}", "--seed=0", "--num_timesteps=1e6", *flags]

    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen(command, env={**os.environ, "TMPDIR": folder}, text=True, **pipes) as process:

            def read_seconds():
                answer = process.stdout.readline()
                if not answer:
                    log.seek(0)
                    sys.exit(f"{log.read()}\n{algorithm} stopped early under {python}")
                return float(answer)

            def train_for_a_round():
                print(file=process.stdin, flush=True)
                return round_steps / read_seconds()

            read_seconds()  # start-up and warm-up
            yield train_for_a_round


def compare(algorithm, legacy_python):
    """A row of the table. The two sides take turns, so that a slow spell hits them alike."""
    with paused_run(legacy_python, "stock", algorithm) as stock, paused_run(sys.executable, "ours", algorithm) as ours:
        rates = [(stock(), ours()) for _ in range(ROUNDS)]
    stock_rates, our_rates = zip(*rates)
    low, median, high = statistics.quantiles([our_rate / stock_rate for stock_rate, our_rate in rates])
    return [
        algorithm,
        WORKLOADS[algorithm].env,
        f"{statistics.median(stock_rates):,.0f}",
        f"{statistics.median(our_rates):,.0f}",
        f"{median:.2f}",
        f"{low:.2f} to {high:.2f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("legacy_python", help="the path of a Python that has TensorFlow 1.15, gym 0.15 and mpi4py")
    parser.add_argument("algorithms", nargs="*", default=list(WORKLOADS), help="by default, all eight")
    arguments = parser.parse_args()
    for algorithm in arguments.algorithms:
        if algorithm not in WORKLOADS:
            parser.error(f"{algorithm} is not one of {', '.join(WORKLOADS)}")

    rows = [compare(algorithm, arguments.legacy_python) for algorithm in arguments.algorithms]
    print_table(["Algorithm", "Env", "Stock on TF 1.15", "Ours", "Ratio", "Middle half of the rounds"], rows)


if __name__ == "__main__":
    main()
