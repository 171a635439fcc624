"""Keep one RLlib policy every two iterations, then play each snapshot in the same Algorithm.

python -m examples.rllib_snapshots
"""

import tempfile

import numpy as np

import baselines_ckpt
from baselines_ckpt.rllib import snapshot_callback

from .local_ray import local_ray


def main(folder):
    from ray.rllib.algorithms.ppo import PPOConfig

    config = PPOConfig().environment("CartPole-v1").env_runners(num_env_runners=0).debugging(seed=0)
    config.training(train_batch_size=512, num_epochs=4, lr=1e-3)
    algorithm = config.callbacks(snapshot_callback(folder, every=2, keep_best=3)).build_algo()
    for _ in range(8):
        algorithm.train()

    for snapshot in baselines_ckpt.Snapshots(folder):
        baselines_ckpt.load(algorithm, snapshot)
        episodes = algorithm.env_runner.sample(num_episodes=5)
        print(f"iteration {snapshot.step}: mean return {np.mean([episode.get_return() for episode in episodes]):.0f}")
    algorithm.stop()


if __name__ == "__main__":
    with local_ray(), tempfile.TemporaryDirectory() as temporary:
        main(temporary)
