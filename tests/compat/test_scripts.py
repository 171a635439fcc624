"""What people write around Baselines, in this process: master if there is a checkout, and otherwise 0.1.5."""

import functools
import gc
import importlib.util
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from baselines_ckpt import compat

from .support import assert_users_tensorflow_works, baselines, collect_in_a_spare_thread, current_stack

pytest.importorskip("tensorflow")
compat.install()
gym, tf = compat.gym, compat.tf
MASTER = importlib.util.find_spec("baselines.run") is not None
OBSERVATIONS = np.random.RandomState(0).normal(size=(32, 4))


def as_a_script(test):
    """Run a test in a thread of its own, which starts without a graph or a session and takes its own with it."""

    def in_new_thread(function):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(function).result()

    @functools.wraps(test)
    def script(**fixtures):
        in_new_thread(tf.reset_default_graph)
        gc.disable()
        try:
            in_new_thread(functools.partial(test, **fixtures))
        finally:
            in_new_thread(tf.reset_default_graph)
            collect_in_a_spare_thread()
            gc.enable()

    return script


def learn_deepq(env, **options):
    deepq = baselines("deepq")
    if MASTER:
        return deepq.learn(
            env, "mlp", total_timesteps=8, exploration_fraction=0.5, learning_starts=4, hiddens=[8], **options
        )
    return deepq.learn(
        env, deepq.models.mlp([8]), max_timesteps=8, exploration_fraction=0.5, learning_starts=4, **options
    )


@as_a_script
def test_deepq_act_survives_pickling_and_leaves_the_user_eager(tmp_path):
    path, deepq = str(tmp_path / "act.pkl"), baselines("deepq")
    act = learn_deepq(gym.make("CartPole-v1"))
    actions = act(OBSERVATIONS, stochastic=False)
    weights = tf.get_default_session().run(tf.trainable_variables("deepq/q_func"))
    (act.save_act if MASTER else act.save)(path)

    @as_a_script
    def later():
        act = (deepq.load_act if MASTER else deepq.load)(path)
        assert_users_tensorflow_works()
        np.testing.assert_equal(tf.get_default_session().run(tf.trainable_variables("deepq/q_func")), weights)
        np.testing.assert_equal(act(OBSERVATIONS, stochastic=False), actions)

    later()


@current_stack
@as_a_script
def test_env_and_callback_stay_eager_inside_learn():
    calls = []

    class Eager(gym.Wrapper):
        def step(self, action):
            if "step" not in calls:
                assert_users_tensorflow_works()
            calls.append("step")
            return self.env.step(action)

    def callback(*_):
        if not calls:
            assert_users_tensorflow_works()
        calls.append("callback")

    learn_deepq(Eager(gym.make("CartPole-v1")), callback=callback)
    assert calls == ["callback", "step"] * 8


@current_stack
@as_a_script
def test_v1_mode_holds_for_one_thread_only():
    with compat.v1_mode(), ThreadPoolExecutor(1) as other:
        assert tf.placeholder(tf.float32, (None, 3)).shape[1].value == 3
        other.submit(assert_users_tensorflow_works).result()
    assert_users_tensorflow_works()


@as_a_script
def test_users_own_graph_and_session_are_used():
    with tf.Graph().as_default() as graph, tf.Session():
        assert baselines("common.tf_util").function([], tf.constant(3))() == 3
        baselines("a2c.utils").fc(tf.zeros((1, 2)), "layer", 4)
        assert [variable.name for variable in graph.get_collection("variables")] == ["layer/w:0", "layer/b:0"]
    assert tf.global_variables() == []
    assert_users_tensorflow_works()


@pytest.mark.master
@as_a_script
def test_closing_a_default_session_restores_the_graph_before_it():
    before, graph = tf.get_default_graph(), tf.Graph()
    session = baselines("common.tf_util").make_session(make_default=True, graph=graph)
    model = baselines("ppo2.ppo2").learn(network="mlp", env=cartpoles(), total_timesteps=8, nsteps=8)
    assert model.act_model.X.graph is graph
    assert_users_tensorflow_works()
    session.close()
    assert tf.get_default_graph() is before
    assert_users_tensorflow_works()


def cartpoles():
    return baselines("common.vec_env").DummyVecEnv([lambda: gym.make("CartPole-v1")])


@pytest.mark.master
@as_a_script
def test_parts_are_built_directly_with_a_users_own_network():
    def network(observations):
        return tf.layers.dense(observations, 2 * observations.shape[1].value, tf.tanh)

    env = baselines("common.vec_env").VecNormalize(cartpoles(), use_tf=True)
    policy_fn = baselines("common.policies").build_policy(env, network)
    model = baselines("ppo2.model").Model(
        **{"policy": policy_fn, "ob_space": env.observation_space, "ac_space": env.action_space},
        **{"nbatch_act": 1, "nbatch_train": 4, "nsteps": 4, "ent_coef": 0, "vf_coef": 1, "max_grad_norm": 1},
    )
    assert_users_tensorflow_works()
    assert model.step(env.reset())[0] in (0, 1)
    assert tf.trainable_variables("ppo2_model/pi/dense/kernel")[0].shape == (4, 8)

    alone = policy_fn(nbatch=1, nsteps=1, sess=model.sess)
    baselines("common.tf_util").initialize()
    assert alone.step(env.reset())[0] in (0, 1)
