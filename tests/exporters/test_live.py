"""From a running model, through a real save, to onnxruntime."""

import pytest

pytest.importorskip("tensorflow")
pytest.importorskip("onnxruntime")

import baselines_ckpt
from baselines_ckpt.compat import tf, v1_mode
from tests.support import CHECKOUT, FORMATS

from . import record, records, runners


@pytest.fixture(autouse=True)
def session():
    with tf.Graph().as_default(), v1_mode(), tf.Session() as session:
        yield session


def ppo2(activation):
    """An mlp with Baselines' variable names, in the ppo2 of whichever Baselines is at hand."""

    def network(x):
        return activation(record.baselines("a2c.utils").fc(tf.layers.flatten(x), "mlp_fc0", 8))

    class OldPolicy:
        def __init__(self, session, ob_space, ac_space, nbatch, nsteps, reuse=False):
            fc = record.baselines("a2c.utils").fc
            self.X = tf.placeholder(tf.float32, [nbatch, *ob_space.shape])
            with tf.variable_scope("model", reuse=reuse):
                hidden = network(self.X)
                self.pi, self.vf = fc(hidden, "pi", ac_space.n), fc(hidden, "vf", 1)[:, 0]
            self.pdtype = record.baselines("common.distributions").make_pdtype(ac_space)
            self.pd = self.pdtype.pdfromflat(self.pi)
            self.step = self.value = self.initial_state = None

    if CHECKOUT:
        env = record.Still(record.VECTOR, record.DISCRETE)
        model = record.ppo2_model("ppo2.model", record.baselines("common.policies").build_policy(env, network))
    else:
        model = record.ppo2_model("ppo2.ppo2", OldPolicy)
    pi = model.act_model
    return model, record.record(model, record.VECTOR, record.stepper({"logits": pi.pi, "value": pi.vf}, pi.X))


@pytest.mark.parametrize("policy_only", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_our_saves_need_no_options(format, policy_only, tmp_path):
    model, answers = ppo2(tf.nn.elu)
    path = baselines_ckpt.save(model, tmp_path / "saved", format, policy_only=policy_only)
    found = records.play(runners.onnx(path, tmp_path), answers["inputs"])
    del found["action"]
    records.assert_close(found, answers["outputs"])


@pytest.mark.parametrize("format", FORMATS)
def test_a_custom_network_is_exported_by_the_graph_in_its_save(format, tmp_path):
    pytest.importorskip("tf2onnx")
    model, answers = ppo2(tf.sin)
    path = baselines_ckpt.save(model, tmp_path / "custom", format)
    found = records.play(runners.onnx(path, tmp_path), answers["inputs"])
    del found["action"]
    records.assert_close(found, answers["outputs"])
