"""The models of PyPI's 0.1.5, built as its own scripts build them."""

from ..support import python

SCRIPT = """
import joblib, numpy as np, baselines_ckpt
from baselines_ckpt.compat import tf
from baselines.a2c import a2c, policies
from baselines.ppo2 import ppo2, policies as ppo2_policies
from tests.envs import TinyImage
from tests.support import FORMATS, assert_same

spaces = {"ob_space": TinyImage.observation_space, "ac_space": TinyImage.action_space}
image, state = np.full((1, 36, 36, 1), 200, "uint8"), np.zeros((1, 512))

def build_a2c():
    return a2c.Model(policy=policies.CnnPolicy, nenvs=1, nsteps=1, **spaces)

def build_ppo2():
    sizes = {"nbatch_act": 1, "nbatch_train": 1, "nsteps": 1}
    return ppo2.Model(policy=ppo2_policies.LstmPolicy, ent_coef=0, vf_coef=1, max_grad_norm=1, **sizes, **spaces)

def alone(build):
    with tf.Graph().as_default(), tf.Session().as_default():
        return build(), len(tf.trainable_variables())

for build, collections in [(build_a2c, set()), (build_ppo2, {"state", "mask", "next_state"})]:
    (model, trainable), (other, _) = alone(build), alone(build)
    blank = baselines_ckpt.capture(other)
    for format in [None, *FORMATS]:
        other.load(blank)
        assert other.value(image, state, [0]) != model.value(image, state, [0])
        other.load(model.save(f"{build.__name__}/{format}", format=format))
        assert other.value(image, state, [0]) == model.value(image, state, [0])
    assert_same(baselines_ckpt.capture(other), baselines_ckpt.capture(model))

    stock = joblib.load(f"{build.__name__}/None")
    assert isinstance(stock, list) and len(stock) == trainable
    with tf.Graph().as_default() as graph:
        tf.train.import_meta_graph(f"{build.__name__}/ckpt.ckpt.meta")
    assert {"observation", "action", "value", *collections} <= set(graph.get_all_collection_keys())
print("checked")
"""


def test_ppo2_and_a2c_save_and_load_in_every_format(tmp_path):
    assert python("-c", SCRIPT, cwd=tmp_path).stdout.endswith("checked\n")
