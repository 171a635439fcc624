"""Evaluate 50 saved RLlib policies in one Algorithm, against Algorithm.from_checkpoint for each.

    python -m benchmarks.rllib_switch [--policies N]

The policy is RLlib's default PPO network on CartPole, with an observation filter and no remote runners, which is the
cheapest case for from_checkpoint. Each way of switching runs in a fresh process, so that memory freed by one cannot
hide the growth of the next.
"""

import argparse
import hashlib
import statistics
import tempfile
from pathlib import Path

import numpy as np

import baselines_ckpt
from examples.local_ray import local_ray

from .common import in_fresh_process, memory, timed

SPEED_TARGET, MEMORY_TARGET = 30, 1.2


def build():
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.connectors.env_to_module import MeanStdFilter

    config = PPOConfig().environment("CartPole-v1").debugging(seed=0, log_level="ERROR")
    config.env_runners(num_env_runners=0, env_to_module_connector=lambda env, spaces, device: MeanStdFilter())
    config.training(train_batch_size=128, minibatch_size=128, num_epochs=1)
    algorithm = config.build_algo()
    algorithm.train()
    return algorithm


def make_saves(paths):
    algorithm = build()
    for path in paths:
        algorithm.train()
        algorithm.save_to_path(path)
        baselines_ckpt.save(algorithm, path + "-ours.safetensors")
    algorithm.stop()


def evaluate(algorithm):
    """Play an episode, and return a digest of the weights that played it."""
    algorithm.env_runner.sample(num_episodes=1)
    return hashlib.sha256(b"".join(map(np.ndarray.tobytes, algorithm.get_module().get_state().values()))).hexdigest()


def restore_each(paths):
    from ray.rllib.algorithms import Algorithm

    seconds, digests = [], []
    for path in paths:
        elapsed, algorithm = timed(Algorithm.from_checkpoint, path)
        seconds.append(elapsed)
        digests.append(evaluate(algorithm))
        algorithm.stop()
    return statistics.median(seconds), digests


def load_each(algorithm, sources):
    seconds, digests = [], []
    for source in sources:
        seconds.append(timed(baselines_ckpt.load, algorithm, source)[0])
        digests.append(evaluate(algorithm))
    return statistics.median(seconds), digests


def switch_in_one(paths):
    algorithm = build()
    load_each(algorithm, paths[:1])  # imports, and torch's first allocations
    before = memory()
    held = [baselines_ckpt.read(path) for path in paths]
    from_memory = load_each(algorithm, held)
    growth = memory() - before
    ways = {
        "load, from RLlib's checkpoint": load_each(algorithm, paths),
        "load, from safetensors": load_each(algorithm, [path + "-ours.safetensors" for path in paths]),
        "load, from memory": from_memory,
    }
    algorithm.stop()
    return ways, growth, sum(array.nbytes for weights in held for array in weights.values())


def with_ray(function, paths):
    with local_ray():
        return function(paths)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--policies", type=int, default=50)
    count = parser.parse_args().policies
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, f"policy{number}")) for number in range(count)]
        in_fresh_process(with_ray, make_saves, paths)
        stock, digests = in_fresh_process(with_ray, restore_each, paths)
        ways, growth, held = in_fresh_process(with_ray, switch_in_one, paths)

    if len(set(digests)) != count or any(played != digests for _, played in ways.values()):
        raise SystemExit("the ways of switching did not play the same distinct policies")
    print(f"| Switching among {count} policies | Median ms | Times faster (target {SPEED_TARGET}) |\n|---|---|---|")
    print(f"| Algorithm.from_checkpoint | {stock * 1e3:.1f} | |")
    for name, (seconds, _) in ways.items():
        print(f"| {name} | {seconds * 1e3:.2f} | {stock / seconds:.0f} |")
    print(
        f"\nHolding {held / 1e6:.1f} MB of weights and playing each took {growth / 1e6:.1f} MB more memory: "
        f"{growth / held:.2f} times their size (target {MEMORY_TARGET})."
    )


if __name__ == "__main__":
    main()
