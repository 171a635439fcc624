"""Layers of TensorFlow 1."""

import numpy as np
import pytest

pytest.importorskip("tensorflow")

from baselines_ckpt.compat import tf, v1_mode
from baselines_ckpt.network.graphs.acting import Acting, State

from .support import OBS, assert_gives, exports, placeholder, recorded


@pytest.fixture(autouse=True)
def old_ways(session):
    with v1_mode():
        yield


@pytest.mark.parametrize("cell", ["GRUCell", "LSTMCell"])
def test_dynamic_rnn_after_batch_norm(session, tmp_path, cell):
    obs, training = placeholder(batch=2), tf.placeholder(tf.bool, [])
    hidden = tf.layers.dropout(tf.layers.batch_normalization(obs, training=training), training=training)
    rnn = getattr(tf.nn.rnn_cell, cell)(3)
    first = rnn.zero_state(2, tf.float32)
    outputs, last = tf.nn.dynamic_rnn(rnn, tf.reshape(hidden, [2, 2, 2]), initial_state=first)
    action = tf.layers.dense(outputs[:, -1], 2)
    first, last = tf.nest.flatten(first), tf.nest.flatten(last)
    states = tuple(State(fed.name, fetched.name) for fed, fetched in zip(first, last))
    save = recorded(session, Acting(obs.name, action.name, states=states, feeds={training.name: False}))

    memory = np.random.RandomState(0).randn(len(first), 12, 3).astype("f")
    feeds = [
        {obs: OBS[at : at + 2], training: False, **dict(zip(first, memory[:, at : at + 2]))} for at in range(0, 12, 2)
    ]
    actions, *following = map(np.concatenate, zip(*[session.run([action, *last], feed) for feed in feeds]))
    for run in exports(save, tmp_path):
        expected = {"action": actions, "next_state": np.hstack(following)}
        assert_gives(run, expected, obs=OBS, state=np.hstack(memory), mask=np.zeros(12, "f"))
