"""The one test for each supported Python: an old script trains PyPI's Baselines under exec, and its save opens."""

import pytest

import baselines_ckpt

from ..support import python

pytest.importorskip("tensorflow")

SCRIPT = """
import gym
import numpy as np
import tensorflow as tf
from baselines import deepq

inputs = tf.placeholder(tf.float32, (None, 2, 3))
with tf.variable_scope("own"):
    hidden, _ = tf.nn.dynamic_rnn(tf.contrib.rnn.GRUCell(2), tf.layers.dense(inputs, 2), dtype=tf.float32)
    tf.contrib.layers.batch_norm(tf.layers.flatten(hidden))

env, network = gym.make("CartPole-v0"), deepq.models.mlp([4])
act = deepq.learn(env, network, max_timesteps=16, learning_starts=4, exploration_fraction=0.5, prioritized_replay=True)
print("action", act(np.zeros((1, 4), np.float))[0])
"""


def test_an_old_script_trains_and_is_saved(tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    done = python("-m", "baselines_ckpt", "exec", "--save_path=model.ckpt", "train.py", cwd=tmp_path)
    assert done.stdout.splitlines()[-1] in ("action 0", "action 1")
    saved = baselines_ckpt.read(tmp_path / "model.ckpt")
    assert saved["deepq/q_func/fully_connected/weights"].shape == (4, 4)
    assert saved["own/rnn/gru_cell/gates/kernel"].shape == (4, 4)
    assert saved["own/BatchNorm/beta"].shape == (4,)
