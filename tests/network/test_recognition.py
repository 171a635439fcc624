import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baselines_ckpt import Checkpoint, CheckpointError, network
from baselines_ckpt.exporters import onnx_backend
from baselines_ckpt.network import Hints, summarise
from baselines_ckpt.network.roles import policy_part
from tests.exporters import records
from tests.support import python

RECORDS = records.everything()
SMALL = [name for name, record in RECORDS.items() if len(record["inputs"]["shape"]) < 3] + ["old deepq cnn"]


def recognise(weights, activation=None, obs_shape=None):
    return network.recognise(weights, Hints.parse(activation, obs_shape))


def stock(name, **changes):
    """A stock save with some shapes added, changed or, given None, removed."""
    shapes = {**RECORDS[name]["shapes"], **changes}
    return records.weights({name: shape for name, shape in shapes.items() if shape is not None})


def ours(name, **facts):
    return records.weights(RECORDS[name]["shapes"], {"network": {**RECORDS[name]["facts"], **facts}})


@pytest.mark.parametrize(
    ("name", "summary"),
    [
        ("ppo2", ("ppo2", "mlp")),
        ("a2c lstm", ("a2c", "lstm")),
        ("acer", ("acer", "mlp")),
        ("acktr", ("acktr", "mlp")),
        ("trpo_mpi", ("trpo_mpi", "mlp")),
        ("deepq conv_only", ("deepq", "conv_only")),
        ("ddpg", ("ddpg", "mlp")),
        ("old ddpg", ("ddpg", "mlp")),
        ("ppo1", ("ppo1", "mlp")),
        ("cnn_lnlstm", ("ppo2", "cnn_lnlstm")),
        ("cnn_small flat biases", ("ppo2", "cnn_small")),
        ("impala_cnn_lstm", ("ppo2", "impala_cnn_lstm")),
    ],
)
def test_summary(name, summary):
    assert summarise(stock(name)) == summary


def test_summary_of_what_is_not_recognised():
    assert summarise(Checkpoint({})) == (None, None)
    assert summarise(Checkpoint.unnamed([np.zeros(3)])) == (None, None)
    assert summarise(stock("ppo2", extra=[1])) == ("ppo2", None)
    assert summarise(ours("ppo2", custom="the operation Sin")) == ("ppo2", "custom")
    assert summarise(Checkpoint({"w": 1}, {"algorithm": "her", "network": 3})) == ("her", None)


@pytest.mark.parametrize(
    ("name", "assumed"),
    [
        ("ppo2", ["activation is tanh", "Discrete", "not normalised", "shape 5 "]),
        ("ppo2 gaussian copy VecNormalize", ["activation is tanh", "[-10, 10]"]),
        ("trpo_mpi gaussian normalised", ["[-5, 5]", "activation is tanh"]),
        ("cnn atari", ["strides 4, 2, 1 and VALID", "Discrete", "not normalised", "255", "shape 84,84,4 "]),
        ("old ddpg", ["[-5, 5]", "activation is relu", "actions lie in [-1, 1]"]),
    ],
)
def test_each_assumption_is_stated(name, assumed):
    assumptions = recognise(stock(name)).assumptions
    assert len(assumptions) == len(assumed)
    for words, assumption in zip(assumed, assumptions):
        assert words in assumption


def test_what_is_given_is_not_assumed():
    assert "--" not in "".join(recognise(stock("ppo2"), "relu", [5]).assumptions)


@pytest.mark.parametrize(
    "typed", ["46,53,2", "46, 53, 2", "(46, 53, 2)", "46x53x2", [46, 53, 2], np.array([46, 53, 2])]
)
def test_shapes_as_people_type_them(typed):
    assert recognise(stock("old deepq cnn"), obs_shape=typed).obs_shape == (46, 53, 2)


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        (
            lambda: stock("ppo2", **{"ppo2_model/pi/gate/w": [3, 3]}),
            {},
            "left over: ppo2_model/pi/gate/w; .*save it with baselines_ckpt",
        ),
        (lambda: stock("ppo2", **{"ppo2_model/pi/mlp_fc1/b": None}), {}, "left over: ppo2_model/pi/mlp_fc1/w;"),
        (lambda: stock("ppo2", **{"ppo2_model/pi/mlp_fc3/w": [64, 64]}), {}, "left over: ppo2_model/pi/mlp_fc3/w;"),
        (lambda: stock("ppo2", **{f"ppo2_model/pi/LayerNorm/{v}": [64] for v in ("gamma", "beta")}), {}, "LayerNorm"),
        (lambda: stock("ppo2", **RECORDS["acer"]["shapes"]), {}, "left over: acer_model/"),
        (lambda: stock("ppo2", **{f"v{n}": [1] for n in range(25)}), {}, "v19 and 5 more"),
        (lambda: stock("ppo2", **{"ppo2_model/pi/b": [5]}), {}, r"pi/b has the shape \[5\] where \[4\]"),
        (lambda: stock("ppo2", **{"ob_rms/mean": [5]}), {}, "left over: ob_rms/mean"),
        (lambda: stock("ppo2", **{"ppo2_model/pi/w": None, "ppo2_model/pi/b": None}), {"obs_shape": "3"}, "obs-shape"),
        (lambda: stock("old deepq cnn"), {}, "observations of shape 84,84,2.*--obs-shape"),
        (lambda: stock("old deepq cnn"), {"obs_shape": "2,46,53"}, "--obs-shape"),
        (lambda: stock("old deepq cnn"), {"obs_shape": "46,53"}, "height, width and channels"),
        (lambda: stock("cnn_small flat biases"), {"obs_shape": "4,4,2"}, "does not fit"),
        (lambda: stock("conv_only other strides"), {"obs_shape": "46,53,2"}, "strides are unknown"),
        (lambda: stock("a2c lstm"), {"activation": "relu"}, "no relu layers"),
        (lambda: stock("ppo2"), {"activation": "swish"}, "choose from tanh, relu"),
        (lambda: stock("ppo2"), {"obs_shape": "5,-1"}, "like 84,84,4"),
        (lambda: ours("ppo2"), {"activation": "relu"}, "leave --activation out"),
        (lambda: ours("ppo2"), {"obs_shape": [5, 1]}, "leave --obs-shape out"),
        (lambda: ours("ppo2", custom="the operation Sin"), {}, "has the operation Sin; .*save it with baselines_ckpt"),
        (lambda: ours("ppo2", vec_normalize={"clip": 10, "epsilon": 0}), {}, "lacks ob_rms/mean"),
        (lambda: ours("ppo2", policy=[["attention"]]), {}, "this release has no 'attention' layer"),
        (lambda: ours("ppo2", head="beta"), {}, "this release has no 'beta' head"),
        (lambda: ours("ppo2", policy=7), {}, "malformed"),
        (lambda: ours("cnn same padding", vec_normalize={}), {}, "rounded to uint8"),
        (lambda: Checkpoint.unnamed([np.zeros(2)]), {}, "no names"),
        (lambda: Checkpoint({}), {}, "no policy"),
    ],
)
def test_refusal(weights, options, message):
    with pytest.raises(CheckpointError, match=message) as refusal:
        recognise(weights(), **options)
    assert "\n" not in str(refusal.value)


def test_options_that_agree_with_our_save_are_accepted():
    assert recognise(ours("mlp relu"), "relu", "5").assumptions == ()


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(SMALL), st.booleans(), st.data())
def test_a_save_with_one_variable_missing_or_misshapen_is_refused(name, with_facts, data):
    record = RECORDS[name]
    weights = policy_part(records.ours(record) if with_facts else records.stock(record))
    # Without its logstd, a stock Gaussian head is a categorical one. Acting does not use the others.
    exempt = ("logstd", "eps", "param_noise_", "ret_rms", "critic", "ob_rms")
    victim = data.draw(st.sampled_from([name for name in weights if not any(word in name for word in exempt)]))
    shape = data.draw(st.sampled_from([None, (0,), (13,), (13, 13), (13, 1, 1, 13), (*weights[victim].shape, 1)]))
    arrays = {name: array for name, array in weights.items() if name != victim}
    damaged = weights.replace(arrays if shape is None else {**arrays, victim: np.ones(shape, np.float32)})
    summarise(damaged)
    with pytest.raises(CheckpointError):
        recognise(damaged, **({} if with_facts else record["stock_options"] or {}))


@pytest.mark.parametrize("save", [stock, ours])
def test_the_policy_keeps_its_description_its_arrays_and_its_algorithm(save):
    weights = save("a2c lstm")
    policy = recognise(weights)
    (lstm,) = policy.network.shared
    assert policy.algorithm == "a2c"
    assert policy.arrays[policy.network.scope + lstm.scope + "wx"] is weights["a2c_model/pi/lstm/wx"]


def test_a_model_that_was_not_traced_still_tells_what_its_env_knew():
    record = {"observation": {"shape": [5], "dtype": "float32"}, "action_bounds": [[-2, -3], [2, 3]]}
    policy = recognise(records.weights(RECORDS["ddpg"]["shapes"], {"network": record}))
    assert policy.policy[-1].operand.tolist() == [2, 3]
    assert "actions lie" not in "".join(policy.assumptions)


def renamed_ddpg(name, actor, critic):
    arrays = stock(name).items()
    return {key.replace("actor/", actor + "/").replace("critic/", critic + "/"): array for key, array in arrays}


@pytest.mark.parametrize("name, actor, critic", [("ddpg", "mu", "judge"), ("old ddpg", "actor00", "critic0")])
def test_ddpg_is_found_under_other_scopes(name, actor, critic):
    weights = Checkpoint(renamed_ddpg(name, actor, critic))
    assert summarise(weights) == ("ddpg", "mlp")
    pytest.importorskip("onnx")
    expected, found = (onnx_backend.serialise(recognise(each)) for each in (stock(name), weights))
    obs = np.float32(np.random.default_rng(0).normal(0, 4, (3, *recognise(weights).obs_shape)))
    run = pytest.importorskip("onnxruntime").InferenceSession
    np.testing.assert_array_equal(run(found).run(None, {"obs": obs}), run(expected).run(None, {"obs": obs}))


def test_two_actors_or_a_critic_of_states_are_not_taken_for_ddpg():
    two = {**renamed_ddpg("ddpg", "actor0", "critic0"), **renamed_ddpg("ddpg", "actor1", "critic1")}
    of_states = renamed_ddpg("ddpg", "actor0", "critic0")
    of_states["critic0/mlp_fc0/w"] = of_states["actor0/mlp_fc0/w"]
    for arrays in (two, of_states):
        with pytest.raises(CheckpointError, match="not one of Baselines' networks"):
            recognise(Checkpoint(arrays))


def test_an_lstm_inside_a_residual_block_has_its_state():
    (lstm,) = RECORDS["a2c lstm"]["facts"]["shared"]
    weights = ours("a2c lstm", shared=[["residual", [lstm]]], observation={"shape": [6], "dtype": "float32"})
    policy = recognise(weights.replace({**weights, "a2c_model/pi/lstm/wx": np.ones((6, 24))}))
    assert [port.name for port in policy.inputs] == ["obs", "state", "mask"]


SUMMARISE = """
import sys
from baselines_ckpt import Checkpoint, network
assert network.summarise(Checkpoint({"ppo2_model/vf/w": [[0.0]]})).algorithm == "ppo2"
for module in ("rllib", "stable_baselines", "stable_baselines3", "her", "baselines.by_graph"):
    assert "baselines_ckpt.network.recognisers." + module not in sys.modules, module
"""


def test_a_summary_loads_only_the_recogniser_of_its_save():
    python("-c", SUMMARISE)
