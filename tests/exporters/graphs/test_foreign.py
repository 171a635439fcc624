"""Other people's .meta files, SavedModels and frozen graphs, which do not say what acts and may be hostile."""

from pathlib import Path

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, CheckpointWarning, cli
from baselines_ckpt.network.graphs import guard
from baselines_ckpt.network.tracing import meta_graph, tracer

from .. import runners
from .support import OBS, assert_gives, body, checkpoint, dense, initialise, placeholder, tf, variable


def train(loss):
    tf.train.AdamOptimizer().minimize(tf.reduce_mean(loss))


def actor_critic(obs):
    hidden = tf.nn.dropout(body(obs), rate=1 - tf.placeholder(tf.float32, name="keep_prob"))
    logits, value = dense(hidden, "pi", 2), dense(hidden, "critic", 1)
    probabilities, taken = tf.nn.softmax(logits), tf.placeholder(tf.float32, [None, 2], "action")
    train(tf.square(value - tf.placeholder(tf.float32, [None, 1])) - taken * tf.log(probabilities + 1e-8))
    return lambda x: {"action": x.argmax(1), "logits": x}, logits


def dueling(obs):
    def network(x, scope):
        hidden = body(x, scope)
        advantage = dense(hidden, scope + "/advantage", 2)
        return dense(hidden, scope + "/value", 1) + (advantage - tf.reduce_mean(advantage, 1, keepdims=True))

    q, target = network(obs, "online"), network(placeholder(name="later"), "target")
    taken = tf.reduce_sum(q * tf.one_hot(tf.placeholder(tf.int32, [None]), 2), 1)
    train(tf.square(taken - tf.stop_gradient(tf.reduce_max(target, 1))))
    return lambda x: {"action": x.argmax(1), "q": x}, q


def ddpg(obs):
    action = 2 * tf.tanh(dense(body(obs), "actor", 1))
    train(-dense(tf.tanh(dense(tf.concat([obs, action], 1), "critic", 3)), "q", 1))
    return lambda x: {"action": x}, action


@pytest.mark.parametrize("network", [actor_critic, dueling, ddpg])
def test_the_policy_is_found_in_a_training_graph(session, tmp_path, network):
    obs = placeholder()
    expected, scores = network(obs)
    save = checkpoint(session, tmp_path)
    with pytest.warns(CheckpointWarning, match="assuming that the action comes from"):
        run = runners.onnx(save, tmp_path)
    assert_gives(
        run, expected(session.run(scores, {obs: OBS, **({"keep_prob:0": 1} if network is actor_critic else {})}))
    )


def test_observations_in_columns(session, tmp_path):
    obs = tf.placeholder(tf.float32, [4, None])
    logits = tf.transpose(tf.matmul(variable("second", 3, 5), tf.sin(tf.matmul(variable("first", 5, 4), obs))))
    tf.nn.softmax(logits)
    run = runners.onnx(checkpoint(session, tmp_path), tmp_path)
    assert_gives(run, session.run({"action": tf.argmax(logits, 1), "logits": logits}, {obs: OBS.T}))


def test_a_choice_is_left_to_the_user_or_the_env(session, tmp_path, capsys):
    pytest.importorskip("gymnasium")
    obs = placeholder()
    left, right = tf.identity(dense(body(obs), "a", 2), "left"), tf.identity(dense(body(obs, "other"), "b", 3), "right")
    save = checkpoint(session, tmp_path)
    with pytest.raises(
        CheckpointError, match=r"--action-tensor: left:0 \[\?, 2\] from ob:0 \[\?, 4\]; right:0 \[\?, 3\]"
    ):
        baselines_ckpt.export(save, tmp_path / "policy.onnx")
    q = session.run(left, {obs: OBS})
    assert_gives(runners.onnx(save, tmp_path, env="CartPole-v1"), {"action": q.argmax(1), "q": q})
    assert cli.main(["export", save, str(tmp_path / "right.onnx"), "--action-tensor", "right"]) == 0
    assert "right:0 is the action itself" in capsys.readouterr().out
    assert_gives(runners.onnx_file(tmp_path / "right.onnx"), {"action": session.run(right, {obs: OBS})})
    with pytest.raises(CheckpointError, match="the env's actions are Discrete"):
        baselines_ckpt.export(save, tmp_path / "policy.onnx", action_tensor="right", env="CartPole-v1")
    with pytest.raises(CheckpointError, match="no tensor rigth; it has right"):
        baselines_ckpt.export(save, tmp_path / "policy.onnx", action_tensor="rigth")


def test_other_inputs_are_fed_by_flags(session, tmp_path):
    obs, memory, gain = (
        placeholder(),
        tf.placeholder(tf.float32, [None, 3], "memory"),
        tf.placeholder(tf.float32, [], "gain"),
    )
    following = tf.tanh(dense(tf.concat([obs * gain, memory], 1), "cell", 3), "following")
    action = tf.tanh(dense(following, "pi", 2))
    save = checkpoint(
        session, tmp_path, var_list={f"saved_{at}": each for at, each in enumerate(tf.global_variables())}
    )
    with pytest.raises(
        CheckpointError, match=r"ob:0 \[\?, 4\], memory:0 \[\?, 3\]; name the observation with --obs-tensor"
    ):
        baselines_ckpt.export(save, tmp_path / "policy.onnx")
    with pytest.raises(CheckpointError, match=r"also needs gain \[\]"):
        baselines_ckpt.export(save, tmp_path / "policy.onnx", feed={"memory": "following"})
    assert cli.main(["export", save, str(tmp_path / "p.onnx"), "--feed", "memory=following", "--feed", "gain=0.5"]) == 0
    expected = session.run({"action": action, "next_state": following}, {obs: OBS, memory: OBS[:, 1:], gain: 0.5})
    assert_gives(runners.onnx_file(tmp_path / "p.onnx"), expected, obs=OBS, state=OBS[:, 1:], mask=np.zeros(12, "f"))


def test_a_saved_model_and_a_frozen_graph(session, tmp_path):
    obs = placeholder()
    logits, value = dense(body(obs), "pi", 3), dense(obs, "critic", 1)[:, 0]
    drawn = tf.multinomial(logits, 1)
    initialise(session)
    tf.saved_model.simple_save(session, str(tmp_path / "served"), {"x": obs}, {"pi": drawn, "v": value})
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, [drawn.op.name])
    (tmp_path / "frozen.pb").write_bytes(frozen.SerializeToString())

    expected = session.run({"action": tf.argmax(logits, 1), "logits": logits, "value": value}, {obs: OBS})
    assert_gives(runners.onnx(tmp_path / "served", tmp_path), expected)
    ours = baselines_ckpt.export(tmp_path / "served", tmp_path / "ours", to="savedmodel")
    assert runners.onnx(ours, tmp_path)(obs=OBS)["action"].tolist() == expected["action"].tolist()
    del expected["value"]
    assert_gives(runners.onnx(tmp_path / "frozen.pb", tmp_path), expected)
    for name in "served", "frozen.pb":
        assert (
            baselines_ckpt.read(tmp_path / name)["pi/kernel"].tolist() == session.run(tf.global_variables()[2]).tolist()
        )


def test_a_frozen_graph_beside_a_save_is_not_taken_for_a_second_one(session, tmp_path):
    tf.identity(dense(body(placeholder()), "pi", 2), "action")
    save = checkpoint(session, tmp_path)
    baselines_ckpt.export(save, tmp_path / "policy.pb")
    (tmp_path / "checkpoint").unlink()
    for member in tmp_path.glob("model.*"):
        member.rename(tmp_path / f"other{member.suffix}")
    assert baselines_ckpt.read(tmp_path).format == "ckpt"


def test_a_saved_model_of_tensorflow_2(tmp_path):
    tensorflow = pytest.importorskip("tensorflow", minversion="2")
    module = tensorflow.Module()
    module.weight = tensorflow.Variable(OBS[:4, :3])
    inner = tensorflow.function(lambda x: tensorflow.split(x @ module.weight, [2, 1], 1))
    module.act = tensorflow.function(
        lambda x: {"pi": tensorflow.tanh(inner(x)[0]), "v": inner(x)[1]}, [tensorflow.TensorSpec([None, 4])]
    )
    tensorflow.saved_model.save(module, str(tmp_path / "served"), module.act)
    with pytest.warns(CheckpointWarning):
        run = runners.onnx(tmp_path / "served", tmp_path)
    scores = OBS @ OBS[:4, :3]
    assert_gives(run, {"action": np.tanh(scores[:, :2]), "value": scores[:, 2]})


def writing(x, path):
    with tf.control_dependencies([tf.write_file(path, "x")]):
        return tf.identity(x)


@pytest.mark.parametrize(
    "op, spoil",
    [
        ("PyFunc", lambda x, path: tf.reshape(tf.py_func(lambda x: Path(path).touch() or x, [x], tf.float32), [-1, 2])),
        ("ReadFile", lambda x, path: x + tf.string_to_number(tf.read_file(path))),
        (
            "ReadFile",
            lambda x, path: tf.cond(x[0, 0] > 0, lambda: x, lambda: x + tf.string_to_number(tf.read_file(path))),
        ),
        ("Assign", lambda x, path: x + tf.assign_add(variable("memory", 2), x[0])),
        (None, writing),
    ],
)
def test_only_what_computes_is_run(session, tmp_path, op, spoil):
    tf.identity(spoil(dense(body(placeholder()), "pi", 2), str(tmp_path / "touched")), "action")
    save = checkpoint(session, tmp_path)
    if op is None:  # the action only waits for it
        baselines_ckpt.export(save, tmp_path / "policy.pb")
        assert b"WriteFile" not in (tmp_path / "policy.pb").read_bytes()
    else:
        with pytest.raises(CheckpointError, match=f"acts through.* {op}"):
            baselines_ckpt.export(save, tmp_path / "policy.pb")
    assert not (tmp_path / "touched").exists()


def test_the_recogniser_imports_no_such_operation_either(session, tmp_path):
    length = tf.string_to_number(tf.read_file(str(tmp_path / "length")), tf.int32)
    obs = placeholder()
    hidden = dense(obs, "first", 4)
    tf.reshape(hidden, [length])
    tf.gradients(tf.tanh(hidden), obs, name="sampled")
    checkpoint(session, tmp_path)
    graph = meta_graph.imported((tmp_path / "model.meta").read_bytes())
    assert {"ReadFile", "SaveV2", "MatMul"} & {operation.type for operation in graph.get_operations()} == {"MatMul"}
    dense(hidden * tf.cast(length, tf.float32), "second", 2)
    checkpoint(session, tmp_path)
    with pytest.raises(tracer.Custom, match="ReadFile"):
        meta_graph.imported((tmp_path / "model.meta").read_bytes())


@pytest.mark.parametrize(
    "message, spoil",
    [
        ("ran for more than", lambda x: tf.while_loop(lambda y: tf.reduce_max(y) < 2, tf.sin, [tf.sin(x)])),
        ("more than 500,000,000 numbers", lambda x: x + tf.reduce_sum(tf.fill([10**5, 10**5], x[0, 0]))),
    ],
)
def test_limits(session, tmp_path, monkeypatch, message, spoil):
    monkeypatch.setattr(guard, "MAX_SECONDS", 0.2)
    tf.identity(spoil(dense(body(placeholder()), "pi", 2)), "action")
    with pytest.raises(CheckpointError, match=message):
        baselines_ckpt.export(checkpoint(session, tmp_path), tmp_path / "policy.pb")


def test_a_graph_that_goes_round_in_a_circle(session, tmp_path):
    tf.add(dense(body(placeholder()), "pi", 2), tf.random_normal([2]), "action")
    initialise(session)
    graph = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["action"])
    (scaled,) = [node for node in graph.node if node.name == "random_normal/mul"]
    scaled.input[:] = "random_normal", scaled.input[0]
    (tmp_path / "circle.pb").write_bytes(graph.SerializeToString())
    with pytest.raises(CheckpointError, match="does not run"):
        baselines_ckpt.export(tmp_path / "circle.pb", tmp_path / "policy.onnx")


def test_an_operation_that_onnx_lacks_is_named(session, tmp_path):
    tf.identity(tf.math.erfc(dense(body(placeholder()), "pi", 2)), "action")
    save = checkpoint(session, tmp_path)
    with pytest.raises(CheckpointError, match=r"cannot convert Erfc"):
        baselines_ckpt.export(save, tmp_path / "policy.onnx")
    baselines_ckpt.export(save, tmp_path / "policy.pb")
