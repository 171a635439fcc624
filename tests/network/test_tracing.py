"""Graphs that are not Baselines' own. Those that are have their facts checked in tests/exporters/test_record.py."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("tensorflow")

import baselines_ckpt
from baselines_ckpt.compat import gym, tf, v1_mode
from baselines_ckpt.network.tracing.tracer import describe
from tests.exporters import records, runners


@pytest.fixture(autouse=True)
def session():
    with tf.Graph().as_default(), v1_mode(), tf.Session() as session:
        yield session


def dense(x, scope="model/fc", width=3, **options):
    with tf.variable_scope(scope):
        weight = tf.get_variable("w", [x.shape.as_list()[1], width])
        return tf.matmul(x, weight, **options) + tf.get_variable("b", [width])


def conv(x, size=(3, 3), strides=(1, 1), **options):
    with tf.variable_scope("model/conv"):
        weight = tf.get_variable("w", [*size, x.shape.as_list()[3], 2])
        return tf.nn.conv2d(x, weight, [1, *strides, 1], "SAME", **options) + tf.get_variable("b", [2])


def greedy(network, shape=(3,)):
    observation = tf.placeholder(tf.float32, [None, *shape])
    head = dense(tf.layers.flatten(network(observation)), "model/out")
    return {"observation": observation, "head": head, "action": tf.argmax(head, 1)}


def facts_of(tensors, action_space=None, normaliser=None):
    facts = describe(tensors, action_space, normaliser)
    assert json.loads(json.dumps(facts, allow_nan=False)) == facts
    return facts


def test_the_stored_form():
    normaliser = SimpleNamespace(ob_rms=object(), clipob=5, epsilon=1e-8)
    assert facts_of(greedy(lambda x: tf.nn.elu(dense(x / 2))), gym.spaces.Box(-1, 2, (1,)), normaliser) == {
        "observation": {"shape": [3], "dtype": "float32"},
        "vec_normalize": {"clip": 5.0, "epsilon": 1e-8},
        "action_bounds": [[-1.0], [2.0]],
        "scope": "model/",
        "head": "q",
        "shared": [],
        "policy": [["divide", 2.0], ["dense", "fc/"], ["elu"], ["dense", "out/"]],
    }


def test_infinities_stay_out_of_the_facts():
    tensors = greedy(lambda x: tf.clip_by_value(x, -np.inf, np.inf))
    normaliser = SimpleNamespace(ob_rms=object(), clipob=np.inf, epsilon=0)
    facts = facts_of(tensors, gym.spaces.Box(-np.inf, np.inf, (3,)), normaliser)
    assert "action_bounds" not in facts
    assert facts["policy"][0][2] > 1e38


@pytest.mark.parametrize(
    ("network", "shape", "culprit"),
    [
        (lambda x: tf.sin(dense(x)), (3,), "Sin"),
        (lambda x: 2 * dense(x), (3,), "Mul"),
        (lambda x: dense(x) + 1, (3,), "Add"),
        (lambda x: dense(x, transpose_b=True), (3,), "Add"),
        (lambda x: dense(x[:, ::-1]), (3,), "StridedSlice"),
        (lambda x: dense(tf.cast(tf.cast(x, tf.int32), tf.float32)), (3,), "Cast"),
        (lambda x: dense(x + tf.placeholder(tf.float32, [None, 3])), (3,), "Add"),
        (lambda x: dense(x / [1.0, 2.0, 3.0]), (3,), "RealDiv"),
        (lambda x: conv(tf.reshape(x, [-1, 4, 6, 1])), (6, 4, 1), "Reshape"),
        (lambda x: conv(tf.transpose(x, [0, 2, 1, 3])), (4, 4, 1), "Transpose"),
        (lambda x: conv(x, dilations=[1, 2, 2, 1]), (6, 6, 1), "Add"),
        (lambda x: tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"), (4, 4, 2), "MaxPool"),
    ],
)
def test_anything_unknown_makes_the_network_custom(network, shape, culprit):
    facts = facts_of(greedy(network, shape))
    assert culprit in facts["custom"]
    assert "policy" not in facts


def test_masked_actions_make_the_network_custom():
    tensors = greedy(dense)
    assert "actions" in facts_of({**tensors, "action": tf.argmax(tensors["head"] - [0, 0, 1e9], 1)})["custom"]


@pytest.mark.parametrize("tensors", [{}, {"observation": {"pixels": None}}, {"observation": None, "head": None}])
def test_describing_never_raises(tensors):
    assert "could not be read" in facts_of(tensors)["custom"]


def residual(x):
    x = tf.nn.leaky_relu(dense(x), alpha=0.05)
    return dense(tf.tanh(x), "model/inner") + x


def pooled(x):
    return tf.nn.max_pool(conv(x, size=(2, 5), strides=(3, 2)), [1, 3, 2, 1], [1, 1, 2, 1], "SAME")


def as_old_tensorflow_built_it(x):
    x = dense(tf.raw_ops.ClipByValue(t=x, clip_value_min=-1.0, clip_value_max=2.0))
    return tf.maximum(0.3 * x, x)


@pytest.mark.parametrize(
    ("network", "shape"), [(residual, (5,)), (pooled, (10, 9, 3)), (as_old_tensorflow_built_it, (5,))]
)
def test_a_custom_network_of_known_layers_is_exported(network, shape, session, tmp_path):
    tensors = greedy(network, shape)
    shapes = {variable.op.name: variable.shape.as_list() for variable in tf.global_variables()}
    weights = records.weights(shapes, {"network": facts_of(tensors)})
    baselines_ckpt.load(session, weights)
    obs = records.observations(shape, "float32")[0]
    expected = session.run({"q": tensors["head"], "action": tensors["action"]}, {tensors["observation"]: obs})
    records.assert_close(runners.onnx(weights, tmp_path)(obs=obs), expected)
