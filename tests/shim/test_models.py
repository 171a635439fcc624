"""A save holds its own model's variables and statistics, and a load puts them to use."""

import concurrent.futures
import functools
import inspect

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, CheckpointWarning
from baselines_ckpt.compat import gym, tf

from ..support import FORMATS, assert_same, python
from .models import learn, new_graph, variables, vec_env

pytestmark = pytest.mark.master


def normalised(use_tf, name="TinyBox-v0"):
    from baselines.common.vec_env import VecNormalize

    return VecNormalize(vec_env(name), use_tf=use_tf)


def statistics(env):
    return {f"{a}.{b}": getattr(getattr(env, a), b) for a in ("ob_rms", "ret_rms") for b in ("mean", "var", "count")}


def test_two_models_in_one_graph_keep_to_their_own_variables(tmp_path):
    with new_graph() as session:
        first = learn("a2c")
        first_names = set(variables(session))
        second = learn("ppo2", 20)
    with new_graph(), concurrent.futures.ThreadPoolExecutor(1) as thread:
        paths = [first.save(tmp_path / "a"), thread.submit(second.save, tmp_path / "b", format="ckpt").result()]
    everything = variables(session)
    assert_same(baselines_ckpt.read(paths[0]), {name: everything[name] for name in first_names})
    assert_same(baselines_ckpt.read(paths[1]), {name: everything[name] for name in set(everything) - first_names})


def test_a_users_own_variable_is_saved_as_stock_saves_it(tmp_path):
    with new_graph() as session:
        tf.Variable(3, name="episodes")
        model = learn("ppo2")
    weights = baselines_ckpt.capture(model)
    assert_same(weights, variables(session))
    with pytest.warns(CheckpointWarning, match="'episodes'"):
        report = model.load({name: value for name, value in weights.items() if name != "episodes"})
    assert report.skipped == ("episodes",)


def test_an_opponent_takes_the_weights_and_leaves_the_learner_alone():
    from baselines.common.policies import build_policy

    with new_graph() as session:
        env = normalised(True)
        model = learn("ppo2", 20, env=env)
        earlier, value = baselines_ckpt.capture(model, policy_only=True), model.value(np.ones((1, 3)))
        model.load({name: array + 0.5 for name, array in earlier.items()})
        with tf.variable_scope("opponent"):
            opponent = build_policy(env, "mlp")(1, 1, session)
    before = baselines_ckpt.capture(model)
    assert not any(name.startswith("opponent") for name in before)
    opponent.load(earlier)
    assert opponent.value(np.ones((1, 3))) == value != model.value(np.ones((1, 3)))
    assert_same(baselines_ckpt.capture(model), before)


@pytest.mark.parametrize("format", FORMATS)
def test_microbatched_models_and_subclasses(tmp_path, format):
    from baselines.ppo2.microbatched_model import MicrobatchedModel

    class Subclass(MicrobatchedModel):
        pass

    model_fn = functools.partial(Subclass, microbatch_size=5)
    with new_graph() as session:
        path = learn("ppo2", 20, model_fn=model_fn).save(tmp_path / "m", format=format)
    with new_graph() as other:
        learn("ppo2", seed=1, model_fn=model_fn, load_path=path)
    assert_same(variables(other), variables(session))


def test_a_recurrent_ckpt_names_its_state(tmp_path):
    with new_graph():
        model = learn("ppo2", 20, network="lstm", nlstm=4, nsteps=4, nminibatches=1)
    path = model.save(tmp_path / "m.ckpt")
    observation, state = np.ones((1, 4)), np.full((1, 8), 0.25)
    _, value, next_state, _ = model.step(observation, S=state, M=[0])
    with new_graph() as bare:
        tf.train.import_meta_graph(path + ".meta").restore(bare, path)
        tensor = {key: tf.get_collection(key)[0] for key in ("observation", "state", "mask", "value", "next_state")}
        feeds = {tensor["observation"]: observation, tensor["state"]: state, tensor["mask"]: [0]}
        found = bare.run({"value": tensor["value"], "next_state": tensor["next_state"]}, feeds)
    assert_same(found, {"value": value, "next_state": next_state})


@pytest.mark.parametrize("load_with_tf", [True, False])
@pytest.mark.parametrize("save_with_tf", [True, False])
def test_statistics_are_in_use_after_a_load(tmp_path, save_with_tf, load_with_tf):
    with new_graph():
        env = normalised(save_with_tf)
        model = learn("ppo2", 40, env=env)
    with new_graph():
        other_env = normalised(load_with_tf)
        other = learn("ppo2", env=other_env)
    blank = baselines_ckpt.capture(other)
    for format in FORMATS:
        other.load(blank)
        other.load(model.save(tmp_path / format, format=format))
        assert_same(statistics(other_env), statistics(env))
    other_env.reset()
    assert other_env.ob_rms.count == env.ob_rms.count + 1


def test_normalisation_on_one_side_only_is_reported():
    with new_graph():
        with_statistics = learn("ppo2", env=normalised(False))
    with new_graph():
        without = learn("ppo2", env=vec_env("TinyBox-v0"))
    with pytest.warns(CheckpointWarning, match="the save is normalised"):
        without.load(baselines_ckpt.capture(with_statistics))
    with pytest.warns(CheckpointWarning, match="has no statistics"):
        with_statistics.load(baselines_ckpt.capture(without))


def test_stock_load_variables_opens_a_save_with_statistics(tmp_path):
    from baselines.common import tf_util

    with new_graph() as session:
        path = learn("ppo2", 20, env=normalised(False)).save(tmp_path / "m")
    with new_graph() as other:
        learn("ppo2", seed=1, env=normalised(False))
        tf_util.load_variables.__wrapped__(path)
    assert_same(variables(other), variables(session))


def test_tf_util_keeps_its_signatures_and_follows_the_format(tmp_path):
    from baselines.common import tf_util

    assert str(inspect.signature(tf_util.save_variables)) == "(save_path, variables=None, sess=None)"
    assert str(inspect.signature(tf_util.load_state)) == "(fname, sess=None)"
    with new_graph() as session:
        env = normalised(True)
        learn("ppo2", 20, env=env)
    with new_graph() as other:
        other_env = normalised(True)
        learn("ppo2", seed=1, env=other_env)
        tf_util.save_state(str(tmp_path / "state"), sess=session)
        baselines_ckpt.configure(save_format="ckpt")
        tf_util.save_variables(save_path=str(tmp_path / "part"), variables=tf.trainable_variables()[-1:])
        tf_util.load_variables(str(tmp_path / "state"))
    assert sorted(path.name for path in tmp_path.glob("*.index")) == ["part.ckpt.index", "state.index"]
    assert list(baselines_ckpt.read(tmp_path / "part")) == ["ppo2_model/vf/b"]
    assert_same(variables(other), variables(session))
    assert_same(statistics(other_env), statistics(env))


def test_save_variables_outside_the_graph_is_an_error(tmp_path):
    from baselines.common import tf_util

    with new_graph(), pytest.raises(CheckpointError, match="no variables"):
        tf_util.save_variables(str(tmp_path / "m"))


@pytest.mark.parametrize("format", [None, *FORMATS])
def test_ppo1_saves_and_loads_as_its_scripts_do(tmp_path, format):
    from baselines.common import tf_util
    from baselines.ppo1 import mlp_policy, pposgd_simple

    def train(steps):
        make_policy = functools.partial(mlp_policy.MlpPolicy, hid_size=4, num_hid_layers=1)
        pposgd_simple.learn(
            gym.make("TinyBox-v0"),
            lambda name, ob_space, ac_space: make_policy(name, ob_space, ac_space),
            max_timesteps=steps,
            timesteps_per_actorbatch=20,
            clip_param=0.2,
            entcoeff=0,
            optim_epochs=1,
            optim_stepsize=1e-2,
            optim_batchsize=10,
            gamma=0.9,
            lam=0.9,
        )

    baselines_ckpt.configure(save_format=format)
    with new_graph() as session:
        train(40)
        tf_util.save_state(str(tmp_path / "m"))
    with new_graph() as other:
        train(1)
        tf_util.load_state(str(tmp_path / "m"))
    assert_same(variables(other), variables(session))


def test_gail_loads_what_it_saves(tmp_path):
    from baselines.common import tf_util
    from baselines.gail.mlp_policy import MlpPolicy

    env = gym.make("TinyBox-v0")

    def build(name):
        spaces = {"ob_space": env.observation_space, "ac_space": env.action_space}
        return MlpPolicy(name=name, hid_size=4, num_hid_layers=1, **spaces)

    # The calls of gail's trpo_mpi.py and behavior_clone.py, then those of its run_mujoco.py and trpo_mpi.py.
    with new_graph() as session:
        pi, _ = build("pi"), build("oldpi")
        tf_util.initialize()
        tf.train.Saver().save(session, str(tmp_path / "trained"))
        tf_util.save_variables(str(tmp_path / "cloned"), variables=pi.get_variables())
    expected = {name: value for name, value in variables(session).items() if name.startswith("pi/")}
    for load in [
        lambda pi: tf_util.load_variables(str(tmp_path / "trained")),
        lambda pi: tf_util.load_state(str(tmp_path / "cloned"), var_list=pi.get_variables()),
    ]:
        with new_graph() as other:
            pi = build("pi")
            tf_util.initialize()
            load(pi)
        assert_same(variables(other), expected)


@pytest.mark.parametrize("format", ["joblib", "ckpt"])
def test_masters_own_serialization_cases(tmp_path, format):
    script = """if True:
        import sys, types, pytest, baselines_ckpt
        from tests.envs import gym

        # Its MNIST env downloads the data set.
        local = sys.modules["baselines.common.tests.envs.mnist_env"] = types.ModuleType("mnist_env")
        local.MnistEnv = lambda episode_len: gym.make("TinyImage-v0")
        from baselines.common.tests import test_serialization

        # Its helper compares the state with [], which is an error for an array in NumPy 2.
        statistics = test_serialization._get_action_stats
        state = lambda model: None if model.initial_state is None else list(model.initial_state)
        listed = lambda model: types.SimpleNamespace(step=model.step, initial_state=state(model))
        test_serialization._get_action_stats = lambda model, ob: statistics(listed(model), ob)

        sys.exit(pytest.main([test_serialization.__file__, "-q", "-p", "no:cacheprovider", "--assert=plain"]))
    """
    done = python("-B", "-c", script, master=True, cwd=tmp_path, BASELINES_CKPT_SAVE_FORMAT=format)
    assert "30 passed" in done.stdout
