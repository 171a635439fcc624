"""Steps per second of `evaluate` on CartPole, against a loop of `model.step` in stock Baselines.

PYTHONPATH=$BASELINES_CHECKOUT python -m benchmarks.evaluate

Both play the same trained policy in the same env, and are timed in CPU seconds. The stock loop has a process of its
own and TensorFlow's own Session. Its clock starts once the model is built and loaded, while that of `evaluate` also
counts reading the save, exporting it and making the env.
"""

import multiprocessing
import statistics
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from pathlib import Path

import baselines_ckpt
from baselines_ckpt import envs

from .common import print_table

SAVE = Path(__file__).parent.parent / "tests" / "data" / "export" / "cartpole.joblib"
ENV = "CartPole-v1"
EPISODES = 10
STOCK_EPISODES = 3  # its speed has no start-up in it, so fewer do
ROUNDS = 5


@lru_cache(maxsize=None)
def stock_model():
    sys.modules["mpi4py"] = None
    import tensorflow.compat.v1 as tf
    from baselines.common.policies import build_policy
    from baselines.ppo2.model import Model

    env = envs.make(ENV)
    policy = build_policy(env, "mlp", value_network="copy", num_hidden=32)
    sizes = {"nbatch_act": 1, "nbatch_train": 1, "nsteps": 1, "ent_coef": 0.0, "vf_coef": 0.5, "max_grad_norm": 0.5}
    threads = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)  # as baselines.run has it
    with tf.Graph().as_default(), tf.Session(config=threads).as_default():
        model = Model(policy=policy, ob_space=env.observation_space, ac_space=env.action_space, **sizes)
        model.load(str(SAVE))
    return model


def stock_speed():
    model, env = stock_model(), envs.make(ENV)
    env.seed(0)
    steps, start = 0, time.process_time()
    for _ in range(STOCK_EPISODES):
        observation, done = env.reset(), False
        while not done:
            actions, *_ = model.step(observation[None])
            observation, _, done, _ = env.step(actions[0])
            steps += 1
    return steps / (time.process_time() - start)


def our_speed(sample):
    start = time.process_time()
    result = baselines_ckpt.evaluate(SAVE, ENV, EPISODES, seed=0, sample=sample)
    return sum(result.lengths) / (time.process_time() - start)


def main():
    warnings.simplefilter("ignore", baselines_ckpt.CheckpointWarning)  # what is assumed of a stock save
    rounds = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for _ in range(ROUNDS + 1):  # they take turns, so that a slow spell hits them alike
            rounds.append([pool.submit(stock_speed).result(), our_speed(False), our_speed(True)])
    speeds = [statistics.median(column) for column in zip(*rounds[1:])]  # the first round warms up
    names = ["`model.step` in stock Baselines", "`evaluate`", "`evaluate --sample`"]
    rows = [[name, f"{speed:,.0f}", f"{speed / speeds[0]:.1f}"] for name, speed in zip(names, speeds)]
    print_table(["Loop", "Steps per second", "Times stock"], rows)


if __name__ == "__main__":
    main()
