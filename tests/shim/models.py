"""Small real models of Baselines master, each in a graph of its own."""

import contextlib
import importlib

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
    return get_learn_function(algorithm)(env=env, seed=seed, total_timesteps=steps, **options)


def variables(session):
    """Every variable of the graph, as TensorFlow itself reads it."""
    found = session.graph.get_collection("variables")
    return {variable.name[:-2]: np.asarray(value) for variable, value in zip(found, session.run(found))}


def learn_ppo1():
    from baselines.ppo1 import mlp_policy, pposgd_simple

    def make_policy(name, ob_space, ac_space):
        return mlp_policy.MlpPolicy(name, ob_space=ob_space, ac_space=ac_space, hid_size=4, num_hid_layers=1)

    sizes = {"max_iters": 1, "timesteps_per_actorbatch": 20, "optim_epochs": 1, "optim_batchsize": 10}
    rates = {"clip_param": 0.2, "entcoeff": 0, "optim_stepsize": 1e-2, "gamma": 0.9, "lam": 0.9}
    return pposgd_simple.learn(gym.make("TinyBox-v0"), make_policy, **sizes, **rates)
