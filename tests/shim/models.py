"""Small real models of Baselines master, each in a graph of its own."""

import contextlib
import importlib
from unittest import mock

import numpy as np

from baselines_ckpt.compat import gym, tf

importlib.import_module("tests.envs")

# The env, and what makes each algorithm train within 100 steps.
SETTINGS = {
    "ppo2": ("CartPole-v1", {"nsteps": 20, "nminibatches": 2}),
    "a2c": ("CartPole-v1", {}),
    "acer": ("CartPole-v1", {"nsteps": 5, "buffer_size": 100, "replay_start": 20}),
    "acktr": ("CartPole-v1", {"nsteps": 5}),
    "deepq": ("CartPole-v1", {"learning_starts": 10, "hiddens": [16]}),
    "trpo_mpi": ("TinyBox-v0", {"timesteps_per_batch": 20}),
    "ddpg": ("TinyBox-v0", {"nb_epoch_cycles": 2, "nb_rollout_steps": 10, "nb_train_steps": 2, "batch_size": 8}),
    "her": ("TinyGoal-v0", {"n_cycles": 2, "n_batches": 2, "n_test_rollouts": 1, "hidden": 8, "buffer_size": 100}),
}


@contextlib.contextmanager
def new_graph():
    with tf.Graph().as_default(), tf.Session(config=tf.ConfigProto(allow_soft_placement=True)).as_default() as session:
        yield session


@contextlib.contextmanager
def her_defaults_kept():
    """her's ``learn`` spoils its own defaults, so stock Baselines can call it only once in a process."""
    from baselines.her.experiment import config

    with mock.patch.dict(config.DEFAULT_PARAMS):
        yield


def vec_env(name, count=1, seed=0):
    from baselines.common.vec_env import DummyVecEnv

    def make():
        env = gym.make(name)
        env.seed(seed)
        return env

    return DummyVecEnv([make] * count)


def learn(algorithm, steps=0, seed=0, env=None, **options):
    from baselines.run import get_learn_function

    name, settings = SETTINGS[algorithm]
    env = env or (gym.make(name) if algorithm == "deepq" else vec_env(name))
    options = {"network": "mlp", **settings, **options}
    with her_defaults_kept():
        return get_learn_function(algorithm)(env=env, seed=seed, total_timesteps=steps, **options)


def variables(session):
    """Every variable of the graph, as TensorFlow itself reads it."""
    found = session.graph.get_collection("variables")
    return {variable.name[:-2]: np.asarray(value) for variable, value in zip(found, session.run(found))}
