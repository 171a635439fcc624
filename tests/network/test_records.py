import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baselines_ckpt import CheckpointError
from baselines_ckpt.network import Hints, difference, recognise, summarise
from baselines_ckpt.network.description import heads, layers
from baselines_ckpt.network.description.records import from_json, to_json
from baselines_ckpt.network.description.schema import Network, Observation, UntracedNetwork
from baselines_ckpt.tools import inspection
from tests.exporters import records

RECORDS = {name: record for name, record in records.everything().items() if record["facts"]}
PPO2 = RECORDS["ppo2"]


@pytest.mark.parametrize("name", RECORDS)
def test_what_the_first_release_stored_is_written_back_unchanged(name):
    stored = RECORDS[name]["facts"]
    assert json.dumps(to_json(from_json(stored))) == json.dumps(stored)


def test_a_record_as_classes():
    stored = {
        "observation": {"shape": [4], "dtype": "float32"},
        "scope": "model/",
        "head": "gaussian",
        "logstd": "logstd",
        "shared": [["dense", "fc/"], ["leaky_relu", 0.1]],
        "policy": [["residual", [["tanh"]]]],
        "a key of a later release": 1,
    }
    assert from_json(stored) == Network(
        Observation((4,), "float32"),
        heads.Gaussian("logstd"),
        shared=(layers.Dense("fc/"), layers.Activation("leaky_relu", 0.1)),
        policy=(layers.Residual((layers.Activation("tanh"),)),),
        scope="model/",
    )


@pytest.mark.parametrize("bounds", [[-1.0, 1.0], [[-1.0], [2.0]], [[[-1.0, -2.0]], [[1.0, 2.0]]]])
def test_action_bounds_keep_their_shape(bounds):
    assert to_json(from_json({"action_bounds": bounds})) == {"action_bounds": bounds}


def test_a_custom_network_may_have_an_open_shape():
    stored = {"observation": {"shape": [None, 3], "dtype": "float32"}, "custom": "the operation Mean"}
    assert from_json(stored) == UntracedNetwork(custom="the operation Mean")


def nested(depth):
    block = [["relu"]]
    for _ in range(depth):
        block = [["residual", block]]
    return block


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shared": [["relu"]] * 20_000}, "more than 1,000 layers"),
        ({"shared": [["residual", [["relu"]] * 100]] * 100}, "more than 1,000 layers"),
        ({"shared": nested(400)}, "more than 20 deep"),
        ({"shared": [["conv", "c1/", [1e30, 1], "SAME"]]}, r"1e\+30 in place of a whole number from 1 to 4,096"),
        ({"shared": [["conv", "c1/", [0, 1], "SAME"]]}, "0 in place of a whole number"),
        ({"shared": [["conv", "c1/", [1], "SAME"]]}, "a height and a width"),
        ({"shared": [["conv", "c1/", [1, 1], "same"]]}, "VALID or SAME"),
        ({"shared": [["dense", 3]]}, "3 in place of text"),
        ({"shared": [["dense"]]}, "a dense layer"),
        ({"shared": [["relu", 0.1]]}, "a relu layer"),
        ({"shared": [[]]}, "a layer"),
        ({"shared": [["divide", float("nan")]]}, "a finite number"),
        ({"shared": [["clip", 0, 10**400]]}, "a finite number"),
        ({"shared": [["one_hot", True]]}, "a whole number"),
        ({"shared": "x" * 100_000}, "a list"),
        ({"observation": {"shape": [10**6, 10**6], "dtype": "uint8"}}, "100,000,000 numbers"),
        ({"observation": None}, "a dict"),
        ({"head": "gaussian"}, "None in place of text"),
        ({"action_bounds": [[0], ["wide"]]}, "action bounds"),
        ({"vec_normalize": {"clip": "10"}}, "a finite number"),
    ],
)
def test_a_bad_record_is_refused_in_a_line_and_its_save_can_be_inspected(changes, message):
    weights = records.weights(PPO2["shapes"], {"network": {**PPO2["facts"], **changes}})
    with pytest.raises(CheckpointError, match=message) as refusal:
        recognise(weights, Hints())
    assert len(str(refusal.value)) < 300
    description = inspection.describe(weights)
    assert (description["algorithm"], description["network"]) == ("ppo2", "mlp")


ODD_VALUES = [None, True, 0, -1, 3, 0.5, 1e30, 10**30, float("inf"), "", "relu", "dueling", [], [[]], [1, 1], {}]
SMALL = ["a2c lstm", "mlp discrete observations", "ddpg scaled VecNormalize", "ppo2 gaussian copy VecNormalize"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # such as the root of a negative epsilon
@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from([*SMALL, "old deepq cnn"]), st.sampled_from(ODD_VALUES), st.data())
def test_any_one_odd_value_gives_a_policy_or_our_error(name, odd_value, data):
    stored = copy.deepcopy(RECORDS[name]["facts"])
    parent, key = stored, data.draw(st.sampled_from(list(stored)))
    while isinstance(parent[key], (list, dict)) and parent[key] and data.draw(st.booleans()):
        parent = parent[key]
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
    parent[key] = odd_value

    weights = records.weights(RECORDS[name]["shapes"], {"network": stored})
    assert summarise(weights) == summarise(records.stock(RECORDS[name]))
    difference(weights.metadata, {"network": RECORDS[name]["facts"]})
    try:
        policy = recognise(weights, Hints())
    except CheckpointError as error:
        assert str(error).startswith("cannot export these weights: ")
    else:
        assert policy.outputs[0].name == "action"


@pytest.mark.parametrize("name", ["x): import os", "lambda", ""])
def test_a_part_of_an_observation_cannot_bring_code_in_its_name(name):
    def record(part):
        return {"observation": {"shape": [2], "dtype": "float32", "parts": [[part, 2]]}}

    assert from_json(record("lidar")).observation.parts[0].name == "lidar"
    with pytest.raises(CheckpointError, match="a name that an argument can have"):
        from_json(record(name))
