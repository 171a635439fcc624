"""Small networks in plain TensorFlow, and their saves and exports."""

import numpy as np
import pytest

tf = pytest.importorskip("tensorflow").compat.v1
pytest.importorskip("tf2onnx")
pytest.importorskip("onnxruntime")

import baselines_ckpt  # noqa: E402
from baselines_ckpt.network.graphs import record  # noqa: E402

from .. import runners, tensorflow_runners  # noqa: E402

OBS = np.random.RandomState(1).randn(12, 4).astype("f")


def variable(name, *shape):
    return tf.get_variable(name, shape, initializer=tf.random_normal_initializer())


def dense(x, name, size):
    return tf.matmul(x, variable(name + "/kernel", int(x.shape[-1]), size)) + variable(name + "/bias", size)


def body(obs, scope="body"):
    """No recogniser knows it."""
    return tf.concat([tf.sin(dense(obs, scope, 5)), obs], 1)


def placeholder(batch=None, name="ob"):
    return tf.placeholder(tf.float32, [batch, 4], name)


def initialise(session):
    session.run(
        tf.variables_initializer(
            [each for each in tf.global_variables() if not session.run(tf.is_variable_initialized(each))]
        )
    )


def recorded(session, acting, **arrays):
    """The weights and the graph, as a save of ours holds them."""
    initialise(session)
    variables = {each.op.name: each for each in tf.global_variables()}
    graph = record.to_json(session.graph, acting)
    return baselines_ckpt.Checkpoint({**session.run(variables), **arrays}, {record.KEY: graph})


def checkpoint(session, folder, **options):
    initialise(session)
    return tf.train.Saver(**options).save(session, str(folder / "model"))


def exports(save, folder, **options):
    """The policy in ONNX and as a frozen graph."""
    frozen = tensorflow_runners.frozen_graph(baselines_ckpt.export(save, folder / "policy.pb", **options))
    return runners.onnx(save, folder, **options), frozen


def assert_gives(run, expected, **inputs):
    """Exactly these outputs, for batches of several sizes."""
    inputs = inputs or {"obs": OBS}
    for size in 1, 5, 12:
        found = run(**{name: array[:size] for name, array in inputs.items()})
        assert sorted(found) == sorted(expected)
        for name, array in expected.items():
            assert found[name].shape == array[:size].shape, name
            np.testing.assert_allclose(found[name], array[:size], atol=2e-4, rtol=1e-4, err_msg=name)
