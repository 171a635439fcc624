"""Real Baselines' graphs: in the .meta of a plain Saver, with several actions at once, and with a goal."""

import pickle
import sys

import numpy as np
import pytest

pytest.importorskip("tensorflow")
pytest.importorskip("onnxruntime")

from baselines_ckpt import CheckpointError
from baselines_ckpt.compat import gym, tf, v1_mode
from baselines_ckpt.exporters import read_policy
from baselines_ckpt.network import Hints
from tests.support import CHECKOUT

from . import record, records, runners

pytestmark = [
    pytest.mark.skipif(not CHECKOUT, reason="needs a clone of Baselines master"),
    pytest.mark.filterwarnings("ignore:assuming that"),
]


@pytest.fixture(autouse=True)
def session():
    with tf.Graph().as_default(), v1_mode(), tf.Session() as session:
        yield session


def stock_save(session, folder):
    return tf.train.Saver().save(session, str(folder / "model"))


@pytest.mark.parametrize(
    "build",
    [
        lambda: record.policy("mlp", actions=record.BOX, activation=tf.nn.elu, normalize_observations=True),
        lambda: record.policy("conv_only", record.IMAGE, convs=[(4, 5, 3), (6, 2, 2)]),
        lambda: record.policy("lstm", nlstm=6),
        lambda: record.deepq("mlp", hiddens=[7], activation=tf.nn.selu, num_hidden=8),
    ],
    ids=["activation and clipping", "strides and shape", "lstm", "dueling"],
)
def test_the_graph_settles_what_the_names_cannot(build, session, tmp_path):
    answers = build()
    path = stock_save(session, tmp_path)
    records.check(runners.onnx(path, tmp_path), answers)
    assert [text for text in read_policy(path, Hints()).assumptions if "not normalised" not in text] == []


def test_without_tensorflow_the_guess_stands_and_says_what_would_settle_it(session, tmp_path, monkeypatch):
    record.policy("mlp", activation=tf.nn.elu)
    path = stock_save(session, tmp_path)
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assumptions = read_policy(path, Hints()).assumptions
    assert "activation is tanh" in assumptions[0]
    assert "installing TensorFlow" in assumptions[-1]


def test_a_graph_that_contradicts_its_names_is_followed(session, tmp_path):
    answers = record.policy("mlp", activation=tf.sin)
    path = stock_save(session, tmp_path)
    with pytest.raises(CheckpointError, match="operation Sin"):
        read_policy(path, Hints())
    pytest.importorskip("tf2onnx")
    del answers["outputs"]["value"]  # nothing in the graph says which output that is
    records.check(runners.onnx(path, tmp_path), answers)


def test_a_policy_under_names_of_the_users_own(session, tmp_path):
    fc = record.baselines("a2c.utils").fc
    obs = tf.placeholder(tf.float32, [None, 5])
    logits = fc(tf.nn.elu(fc(obs, "brain/first", 8)), "brain/last", 4)
    record.baselines("common.distributions").CategoricalPd(logits).sample()
    session.run(tf.global_variables_initializer())
    batch = records.observations([5], "float32")[0]
    expected = session.run({"logits": logits, "action": tf.argmax(logits, 1)}, {obs: batch})
    records.assert_close(runners.onnx(stock_save(session, tmp_path), tmp_path)(obs=batch), expected)


def test_action_bounds_inside_the_graph(session, tmp_path):
    obs = tf.placeholder(tf.float32, [None, 5])
    with tf.variable_scope("actor"):
        action = tf.tanh(tf.layers.dense(tf.nn.elu(tf.layers.dense(obs, 8)), 2)) * [2.0, 0.5]
    session.run(tf.global_variables_initializer())
    batch = records.observations([5], "float32")[0]
    expected = session.run({"action": action}, {obs: batch})
    records.assert_close(runners.onnx(stock_save(session, tmp_path), tmp_path)(obs=batch), expected)


@pytest.mark.parametrize("source", ["record", "meta", "env"])
@pytest.mark.parametrize("actions", [gym.spaces.MultiDiscrete([2, 4, 3]), gym.spaces.MultiBinary(3)], ids=repr)
def test_several_actions_at_once(actions, source, session, tmp_path):
    env = record.Still(record.VECTOR, actions)
    with tf.variable_scope("ppo2_model"):
        pi = record.baselines("common.policies").build_policy(env, "mlp")(records.BATCH, 1)
    session.run(tf.global_variables_initializer())
    step = record.stepper({"action": pi.pd.mode(), "logits": pi.pi, "value": pi.vf}, pi.X)
    answers = record.record(pi, record.VECTOR, step)
    if source == "env":
        exported = runners.onnx(records.stock(answers), tmp_path, env=env)
    else:
        exported = runners.onnx(
            records.ours(answers) if source == "record" else stock_save(session, tmp_path), tmp_path
        )
    records.check(exported, answers)


def her_agent(**settings):
    defaults = record.baselines("her.experiment.config").DEFAULT_PARAMS
    shared = ("network_class", "polyak", "batch_size", "Q_lr", "pi_lr", "norm_eps", "norm_clip", "max_u", "action_l2")
    options = {name: defaults[name] for name in (*shared, "clip_obs", "scope", "relative_goals")}
    options.update(input_dims={"o": 4, "g": 2, "u": 3}, buffer_size=10, hidden=8, layers=2, T=2, rollout_batch_size=1)
    options.update(subtract_goals=np.subtract, sample_transitions=None, clip_pos_returns=True, clip_return=1, gamma=0.9)
    options.update(bc_loss=0, q_filter=0, num_demo=0, demo_batch_size=0, prm_loss_weight=0, aux_loss_weight=0)
    return record.baselines("her.ddpg").DDPG(**{**options, **settings})


@pytest.mark.parametrize("pickled", [False, True])
def test_her(pickled, tmp_path):
    pytest.importorskip("mpi4py")
    agent = her_agent(max_u=2.0, norm_clip=3, clip_obs=6.0, relative_goals=True) if pickled else her_agent()
    random = np.random.RandomState(0)
    for statistics in (agent.o_stats, agent.g_stats):
        statistics.update(1 + random.randn(50, statistics.size))
        statistics.recompute_stats()
    path = tmp_path / "policy"
    if pickled:
        path.write_bytes(pickle.dumps(agent))
    else:
        agent.save(str(path))

    observation, achieved, desired = np.split(4 * random.randn(20, 8).astype(np.float32), [4, 6], axis=1)
    found = runners.onnx(path, tmp_path)(observation=observation, achieved_goal=achieved, desired_goal=desired)
    records.assert_close(found, {"action": agent.get_actions(observation, achieved, desired)})
