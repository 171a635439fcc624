"""What watching costs a CartPole loop of the program's own, on TensorFlow or on torch.

python -m benchmarks.watching tensorflow|torch

The loop is REINFORCE with a network of 4-64-64-2, called once for each step. Short rounds with and without a `Run` take
turns, and the figure is the median of their ratios of CPU time. It leaves out a run's first steps and its last save.
"""

import contextlib
import statistics
import sys
import tempfile
import time

import numpy as np

import baselines_ckpt
from baselines_ckpt import compat

from .common import print_table

ROUNDS, WARM_UP, STEPS, BATCH = 41, 2000, 3000, 100


def on_tensorflow():
    tf = compat.tf
    with compat.v1_mode(), tf.Graph().as_default():
        seen, taken = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.int32, [None])
        logits = tf.layers.dense(tf.layers.dense(tf.layers.dense(seen, 64, tf.tanh), 64, tf.tanh), 2)
        drawn = tf.multinomial(logits, 1)[0, 0]
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=taken, logits=logits))
        update = tf.train.AdamOptimizer(0).minimize(loss)
        session = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1))
        session.run(tf.global_variables_initializer())
    return lambda x: session.run(drawn, {seen: x[None]}), lambda xs, ys: session.run(update, {seen: xs, taken: ys})


def on_torch():
    import torch
    from torch import nn

    torch.set_num_threads(1)
    policy = nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 2))
    optimizer = torch.optim.Adam(policy.parameters(), 0)

    def act(x):
        with torch.no_grad():
            return int(torch.multinomial(policy(torch.as_tensor(x)).softmax(0), 1))

    def learn(xs, ys):
        optimizer.zero_grad()
        nn.functional.cross_entropy(policy(torch.as_tensor(xs)), torch.as_tensor(ys)).backward()
        optimizer.step()

    return act, learn


def cpu_seconds(env, act, learn, steps):
    began, observation = time.process_time(), env.reset()
    for _ in range(steps // BATCH):
        observations, actions = [], []
        for _ in range(BATCH):
            observations.append(observation)
            actions.append(act(observation))
            observation, _, done, _ = env.step(actions[-1])
            if done:
                observation = env.reset()
        learn(np.array(observations), actions)
    return time.process_time() - began


def main(library):
    env, model = compat.gym.make("CartPole-v1"), {"tensorflow": on_tensorflow, "torch": on_torch}[library]()

    def one_round(run):
        with run:
            cpu_seconds(env, *model, WARM_UP)
            return cpu_seconds(env, *model, STEPS)

    with tempfile.TemporaryDirectory() as folder:
        runs = [(contextlib.nullcontext(), baselines_ckpt.Run(f"{folder}/{number}")) for number in range(ROUNDS)]
        rounds = [[one_round(run) for run in pair] for pair in runs]
    bare = statistics.median(each for each, _ in rounds)
    ratio = statistics.median(each / watched for each, watched in rounds)
    row = [library, f"{STEPS / bare:,.0f}", f"{ratio:.3f}"]
    print_table(["Library", "Steps per CPU second, bare", "Watched / bare"], [row])


if __name__ == "__main__":
    main(*sys.argv[1:])
