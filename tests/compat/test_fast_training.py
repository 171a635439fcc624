"""Baselines gets the fast session, learns exactly the same with it, and nobody else is affected."""

import pytest

import baselines_ckpt
from baselines_ckpt.compat import gym, tf

from ..support import assert_same
from .support import LEGACY, baselines, current_stack

SETTINGS = {
    "ppo2.ppo2": {"total_timesteps": 256, "nsteps": 64},
    # Enough updates for Adam's powers of beta to fall below the smallest normal float.
    "deepq.deepq": {"total_timesteps": 900, "learning_starts": 10, "hiddens": [], "batch_size": 4},
}


def train(algorithm):
    """The weights of a seeded run, and how many of its calls took TensorFlow's own way."""

    def make_env():
        env = gym.make("CartPole-v1")
        env.seed(0)
        return env

    # With more threads, deepq's own graph has a race between reading and updating epsilon.
    config = tf.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    config.use_per_session_threads = True
    with tf.Graph().as_default(), tf.Session(config=config) as session, pytest.MonkeyPatch.context() as patch:
        slow_calls = []
        slow_run = session._run
        patch.setattr(session, "_run", lambda *arguments: slow_calls.append(1) or slow_run(*arguments))
        env = baselines("common.vec_env").DummyVecEnv([make_env])
        model = baselines(algorithm).learn(env=env, network="mlp", num_hidden=8, seed=0, **SETTINGS[algorithm])
        return baselines_ckpt.capture(model), len(slow_calls)


@current_stack
@pytest.mark.master
@pytest.mark.parametrize("algorithm", SETTINGS)
def test_a_seeded_run_gives_the_same_weights(algorithm, monkeypatch):
    from baselines_ckpt.compat.fast_session import FastRun

    fast_weights, slow_calls_with = train(algorithm)
    monkeypatch.delattr(FastRun, "run")
    stock_weights, slow_calls_without = train(algorithm)

    assert_same(fast_weights, stock_weights)
    assert any(array.any() for name, array in fast_weights.items() if "Adam" in name), "nothing was trained"
    assert slow_calls_with < slow_calls_without / 10


@pytest.mark.parametrize("name", ["Session", "InteractiveSession"])
def test_only_old_code_on_the_current_stack_gets_it(name):
    import tensorflow

    stock = getattr(tensorflow.compat.v1, name)
    assert stock.run.__module__ == "tensorflow.python.client.session"
    assert (getattr(tf, name).run is stock.run) == LEGACY
