"""Save act pickles, and the actions that they choose. Run it on Python 3.7, in the folder that holds `baselines`.

It needs one run for master and one for PyPI's 0.1.5.
"""

import sys
from pathlib import Path

import gym
import numpy as np
import tensorflow as tf

sys.path.insert(0, ".")  # The pickles name their source files.
from baselines import deepq

VECTOR = gym.spaces.Box(-2, 2, (3,))
PIXELS = gym.spaces.Box(0, 255, (6, 10, 1), np.uint8)
SCALED = gym.spaces.Box(0, 1, (6, 10, 1))
CONVS = [(3, 8, 4)]


class Still(gym.Env):
    action_space = gym.spaces.Discrete(4)

    def __init__(self, space):
        self.observation_space = space

    def reset(self):
        return self.observation_space.sample()

    def step(self, action):
        return self.reset(), 0.0, False, {}


def cases():
    if not hasattr(deepq, "load_act"):
        yield "pypi_mlp", VECTOR, {"q_func": deepq.models.mlp([6], layer_norm=True)}
        yield "pypi_cnn", SCALED, {"q_func": deepq.models.cnn_to_mlp(CONVS, [6], dueling=True)}
        own = eval("lambda *args, **kwargs: mlp(*args, **kwargs)", {"mlp": deepq.models.mlp([6])})  # names no file
        yield "pypi_own", VECTOR, {"q_func": own}
        yield "pypi_strides", SCALED, {"q_func": deepq.models.cnn_to_mlp([(3, 8, 4), (3, 4, 3)], [6])}
        return
    small = {"network": "mlp", "num_hidden": 6, "hiddens": [6]}
    yield "master_relu", VECTOR, {**small, "activation": tf.nn.relu}
    yield "master_discrete", gym.spaces.Discrete(20), small
    yield "master_conv", PIXELS, {"network": "conv_only", "convs": CONVS, "hiddens": [6]}


def save(name, space, options):
    is_master = name.startswith("master")
    act = deepq.learn(Still(space), **options, **{"total_timesteps" if is_master else "max_timesteps": 10})
    observations = np.array([space.sample() for _ in range(40)])
    actions = []
    while len(set(actions)) < 3:  # A policy that always does the same would prove little.
        for variable in tf.trainable_variables():
            variable.load(np.random.normal(size=variable.shape.as_list()))
        actions = act(observations, stochastic=False, update_eps=0)
    path = Path(__file__).resolve().with_name(name)
    (act.save_act if is_master else act.save)(f"{path}.pkl")
    np.savez_compressed(path, observations=observations, actions=actions)
    if not is_master:
        tf.get_default_session().__exit__(None, None, None)


for case in cases():
    with tf.Graph().as_default(), tf.Session():
        save(*case)
