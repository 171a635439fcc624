"""Several models in one process."""

import pickle

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import capture
from baselines_ckpt.compat import gym, tf, v1_mode

from ..support import assert_same, python
from .models import SETTINGS, learn, learn_ppo1, new_graph, variables, vec_env

pytestmark = pytest.mark.master


def output_of(algorithm, model):
    """Something that the weights alone decide."""
    if algorithm == "deepq":
        return model(np.random.RandomState(0).normal(size=(50, 4)), stochastic=False)
    if algorithm == "her":
        return model.get_actions(np.ones(2), np.ones(2), np.zeros(2))
    if algorithm == "ddpg":
        return model.step(np.ones(3), apply_noise=False)[0]
    if algorithm == "ppo1":
        return model.act(False, np.ones(3))[0]
    return model.step(np.ones(3 if algorithm == "trpo_mpi" else 4))[1]


def normalised(name="TinyBox-v0"):
    from baselines.common.vec_env import VecNormalize

    return VecNormalize(vec_env(name), use_tf=True)


@pytest.mark.parametrize("algorithm", [*SETTINGS, "ppo1"])
def test_a_second_learn_leaves_the_first_model_whole(tmp_path, algorithm):
    def train(seed):
        return learn_ppo1() if algorithm == "ppo1" else learn(algorithm, 20, seed)

    with new_graph() as session:
        first = train(0)
        weights, output = capture(first), output_of(algorithm, first)
        second = train(1)
        assert tf.get_default_session() is not session
        assert_same(variables(tf.get_default_session()), capture(second))
        assert list(capture(second)) == list(weights)
        assert any(not np.array_equal(capture(second)[name], weights[name]) for name in weights)

        np.testing.assert_array_equal(output_of(algorithm, first), output)
        path = baselines_ckpt.save(first, tmp_path / "first")
        assert_same(baselines_ckpt.read(path), weights)
        baselines_ckpt.load(second, path)
        np.testing.assert_array_equal(output_of(algorithm, second), output)


def test_save_variables_after_ppo1_writes_joblib(tmp_path):
    from baselines.common import tf_util

    with new_graph():
        learn_ppo1()
        tf_util.save_variables(str(tmp_path / "m"))
    assert baselines_ckpt.read(tmp_path / "m").format == "joblib"


def test_another_algorithm_stays_in_the_graph_and_initialises_only_itself():
    with new_graph() as session:
        first = learn("ppo2", 20)
        weights = capture(first)
        for algorithm in ("deepq", "a2c", "trpo_mpi", "ddpg"):
            learn(algorithm)
            assert tf.get_default_session() is session
            assert_same(capture(first), weights)
        after_ddpg = learn("acer")  # ddpg has finalized the graph
        assert_same(variables(tf.get_default_session()), capture(after_ddpg))


def test_a_variable_scope_avoids_a_collision_and_is_part_of_the_names():
    def learn_in(scope):
        with tf.variable_scope(scope):
            return learn("deepq")

    with new_graph() as session:
        learn_in("left")
        right = learn_in("right")
        assert set(capture(right)) < set(variables(session))
        before = variables(session)
        again = learn_in("right")
        assert_same(variables(session), before)
    assert "right/deepq/eps" in capture(again)


def test_a_policy_built_beforehand_is_still_shared():
    from baselines.common.policies import build_policy

    with new_graph() as session:
        env = vec_env("CartPole-v1")
        with tf.variable_scope("ppo2_model", reuse=tf.AUTO_REUSE):
            policy = build_policy(env, "mlp")(1, 1, session)
        model = learn("ppo2", 20, env=env)
    assert policy.value(np.ones(4)) == model.value(np.ones(4))


def test_the_new_defaults_last_until_the_block_around_them_ends():
    outside = tf.get_default_graph(), tf.get_default_session()
    with new_graph() as session:
        learn("deepq")
        learn("deepq")
        second = tf.get_default_session()
        counter = tf.Variable(3)
        second.run(counter.initializer)
        assert counter.eval() == 3
        with session.graph.as_default(), session.as_default():
            assert (tf.get_default_graph(), tf.get_default_session()) == (session.graph, session)
        assert tf.get_default_session() is second
    with session.graph.as_default(), session.as_default():
        assert (tf.get_default_graph(), tf.get_default_session()) == (session.graph, session)
    assert (tf.get_default_graph(), tf.get_default_session()) == outside


@pytest.mark.parametrize("algorithm, name", [("ppo2", "TinyBox-v0"), ("ppo2", "CartPole-v1"), ("a2c", "TinyBox-v0")])
def test_each_model_has_the_statistics_of_its_own_env(algorithm, name):
    with new_graph():
        first_env = normalised()
        first = learn("ppo2", 40, env=first_env)
        weights = capture(first)
        env = normalised(name)
        assert_same(capture(first), weights)
        env.reset()
        second = learn(algorithm, 20, env=env)
        assert_same(capture(first), weights)
        assert_same(variables(tf.get_default_session()), capture(second))
    assert capture(second)["ob_rms/count"] == env.ob_rms.count == pytest.approx(22, abs=0.01)


def test_one_env_serves_two_models():
    with new_graph():
        env = normalised()
        first = learn("ppo2", 20, env=env)
        early = capture(first)
        second = learn("ppo2", 20, env=env)
    assert capture(second)["ob_rms/count"] == env.ob_rms.count > early["ob_rms/count"]
    second.load(early)
    assert env.ob_rms.count == early["ob_rms/count"]


def test_act_pickles_load_beside_other_models(tmp_path):
    from baselines import deepq

    with new_graph():
        trained = [learn("deepq", seed=seed) for seed in (0, 1)]
        for number, act in enumerate(trained):
            act.save_act(str(tmp_path / str(number)))
        loaded = [deepq.load_act(str(tmp_path / "0")), deepq.load(str(tmp_path / "1"))]
        assert_same(variables(tf.get_default_session()), capture(loaded[1]))
    for act, again in zip(trained, loaded):
        assert_same(capture(again), capture(act, policy_only=True))
        np.testing.assert_array_equal(output_of("deepq", again), output_of("deepq", act))


def test_a_model_made_in_a_callback_leaves_the_loop_its_session():
    sessions = []

    def callback(loop, _):
        if loop["t"] == 1:
            learn("deepq", env=gym.make("MountainCar-v0"))
        sessions.append(tf.get_default_session())

    with new_graph() as session:
        learn("deepq", 10, callback=callback)
    assert sessions == [session] * 10


def test_her_pickles_and_unpickles_beside_another_agent():
    with new_graph(), v1_mode():
        first = learn("her", 10)
        learn("her", seed=1)
        again = pickle.loads(pickle.dumps(first))
    np.testing.assert_array_equal(output_of("her", again), output_of("her", first))


def test_a_script_with_no_graph_or_session_of_its_own(tmp_path):
    script = """if True:
        import sys, baselines_ckpt
        from baselines import run
        from baselines.common import tf_util
        from baselines_ckpt.compat import tf
        from tests.support import assert_same

        flags = ["--env=CartPole-v1", "--env_type=mujoco", "--nsteps=8", "--nminibatches=1", "--num_timesteps=8"]
        first = run.main([*flags, "--seed=0"])
        weights = baselines_ckpt.capture(first)
        other = run.main([*flags, "--seed=1"])
        tf_util.save_variables("latest")
        assert_same(baselines_ckpt.read("latest"), baselines_ckpt.capture(other))
        assert_same(baselines_ckpt.capture(first), weights)
        assert_same(baselines_ckpt.capture(run.main([*flags, "--seed=0"])), weights)

        # What scripts do to get round the collision.
        tf_util.get_session().close()
        tf.reset_default_graph()
        assert_same(baselines_ckpt.capture(run.main([*flags, "--seed=0"])), weights)
        assert tf.executing_eagerly() == (sys.version_info >= (3, 8))
        print("checked")
    """
    assert python("-c", script, master=True, cwd=tmp_path).stdout.endswith("checked\n")
