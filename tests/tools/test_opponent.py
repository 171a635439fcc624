"""A policy acts beside the TensorFlow model that it came from, as in self-play."""

import numpy as np
import pytest

pytest.importorskip("tensorflow")

from baselines_ckpt import Snapshots, capture, evaluate, load, load_policy
from baselines_ckpt.compat import tf
from tests.exporters.test_live import ppo2, record, session  # noqa: F401

from .evaluation.support import Scripted

pytestmark = pytest.mark.filterwarnings("ignore:assuming that")


@pytest.mark.parametrize("activation", ["tanh", "sin"], ids=["recognised", "by its graph"])
def test_the_learner_is_left_alone(activation, session, tmp_path):  # noqa: F811
    if activation == "sin":
        pytest.importorskip("tf2onnx")
    model, _ = ppo2(getattr(tf, activation))
    observations = np.random.RandomState(0).randn(20, model.act_model.X.shape[0] or 1, *record.VECTOR.shape)

    def choices():
        logits = [session.run(model.act_model.pi, {model.act_model.X: batch}) for batch in observations]
        return np.concatenate(logits).argmax(1).tolist()

    expected, snapshot = choices(), Snapshots(tmp_path).add(model, step=5)
    weights = capture(model)
    load(model, weights.replace({name: -array if "/pi/" in name else array for name, array in weights.items()}))
    session.graph.finalize()

    opponent, rows = load_policy(snapshot), np.concatenate(observations)
    assert opponent.step == 5 and opponent.act(rows).tolist() == expected
    assert load_policy(model).act(rows).tolist() == choices() != expected
    env = Scripted(record.VECTOR, rows[0], record.DISCRETE, length=1)
    assert evaluate(model, env, 1).save is None and env.actions == choices()[:1]
    assert tf.get_default_session() is session and tf.get_default_graph() is session.graph
