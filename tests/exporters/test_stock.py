"""Stock saves that hold less than export needs, or more, against what real Baselines answered."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import Checkpoint, CheckpointError, spaces
from baselines_ckpt.exporters import read_policy
from baselines_ckpt.network import Hints
from baselines_ckpt.network.description import heads
from baselines_ckpt.network.description.schema import OTHER_ACTIONS
from baselines_ckpt.network.roles import policy_part

from . import records, runners

pytestmark = pytest.mark.filterwarnings("ignore:assuming that")
RECORDS = records.everything()


def stock(name):
    return policy_part(records.stock(RECORDS[name]))


def box(*shape):
    return spaces.Box(-np.ones(shape, np.float32), np.ones(shape, np.float32))


@pytest.mark.parametrize("name", ["ppo2", "cnn atari", "cnn_lnlstm", "old MlpPolicy", "old LstmPolicy"])
def test_an_unnamed_list(name, tmp_path):
    shape = RECORDS[name]["inputs"]["shape"]
    records.check(runners.onnx(Checkpoint.unnamed(stock(name).values()), tmp_path, obs_shape=shape), RECORDS[name])


def test_a_list_in_which_actor_and_critic_look_alike_is_refused():
    shapes = [(3, 8), (8,), (8, 1), (1,), (8, 1), (1,)]
    with pytest.raises(CheckpointError, match=r"\[3, 8\].*convert --like"):
        read_policy(Checkpoint.unnamed(map(np.ones, shapes)), Hints())


@pytest.mark.parametrize("name", ["ppo2 gaussian copy VecNormalize", "trpo_mpi", "deepq dueling", "ddpg", "ppo1"])
@pytest.mark.parametrize("scope", ["", "agent/"])
def test_another_scope_and_variables_of_the_users_own(name, scope, tmp_path):
    arrays = {scope + key: array for key, array in records.stock(RECORDS[name]).items()}
    weights = Checkpoint({**arrays, "curiosity/w": np.ones((5, 5)), "episodes": 3})
    records.check(runners.onnx(weights, tmp_path), RECORDS[name])
    assert "the policy does not use curiosity/w, episodes" in read_policy(weights, Hints()).assumptions


@pytest.mark.parametrize(
    ("space", "head"),
    [
        (spaces.Discrete(4), heads.Categorical()),
        (spaces.MultiDiscrete((1, 3)), heads.MultiCategorical((1, 3))),
        (spaces.MultiBinary(4), heads.Bernoulli()),
        (box(4), heads.GaussianMean()),
    ],
)
def test_the_env_tells_what_the_outputs_mean(space, head):
    policy = read_policy(stock("ppo2"), Hints("tanh", observation_space=box(5), action_space=space))
    assert policy.head == head
    assert [text for text in policy.assumptions if "normalised" not in text] == []


def test_the_env_tells_that_observations_are_discrete():
    name = "mlp discrete observations"
    policy = read_policy(stock(name), Hints(observation_space=spaces.Discrete(7)))
    assert policy.inputs == read_policy(records.ours(RECORDS[name]), Hints()).inputs


@pytest.mark.parametrize("metadata", [None, {"network": {"custom": "the operation ConcatV2"}}], ids=["stock", "0.1.0"])
def test_the_env_tells_that_observations_are_several_choices(metadata, tmp_path):
    gymnasium = pytest.importorskip("gymnasium")
    record = RECORDS["mlp multi-discrete observations"]
    env = SimpleNamespace(
        observation_space=gymnasium.spaces.MultiDiscrete([7, 9, 8]), action_space=gymnasium.spaces.Discrete(4)
    )
    records.check(runners.onnx(records.weights(record["shapes"], metadata), tmp_path, env=env), record)


def test_choices_of_other_sizes_do_not_fit():
    weights = records.ours(RECORDS["mlp multi-discrete observations"])
    with pytest.raises(CheckpointError, match=r"MultiDiscrete\(\[8, 8, 8\]\)"):
        read_policy(weights, Hints(observation_space=spaces.MultiDiscrete((8, 8, 8))))


def test_a_first_release_save_of_several_choices_needs_the_env():
    weights = records.weights(RECORDS["ppo2"]["shapes"], {"network": {"custom": OTHER_ACTIONS}})
    with pytest.raises(CheckpointError, match="--env"):
        read_policy(weights, Hints())
    assert read_policy(weights, Hints(action_space=spaces.MultiDiscrete((2, 2)))).head == heads.MultiCategorical((2, 2))


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        (Hints(observation_space=box(6)), r"shape \[5\].*Box\(\[6\]\)"),
        (Hints(action_space=spaces.Discrete(3)), r"Discrete\(4\).*Discrete\(3\)"),
        (Hints(action_space=box(2)), r"Box\(\[4\]\).*Box\(\[2\]\)"),
    ],
)
def test_an_env_that_does_not_fit_is_refused_with_both_shapes(hints, message):
    with pytest.raises(CheckpointError, match=message):
        read_policy(stock("ppo2"), hints)


def test_an_env_by_its_id_or_as_an_object():
    gymnasium = pytest.importorskip("gymnasium")
    assert Hints.parse(env="CartPole-v1").action_space == spaces.Discrete(2)
    env = SimpleNamespace(
        observation_space=gymnasium.spaces.MultiBinary(3), action_space=gymnasium.spaces.MultiDiscrete([2, 5])
    )
    hints = Hints.parse(env=env)
    assert (hints.observation_space, hints.action_space) == (spaces.MultiBinary(3), spaces.MultiDiscrete((2, 5)))


def test_statistics_beside_the_save_are_mentioned_and_applied_only_if_asked(tmp_path):
    name = "ppo2 gaussian copy VecNormalize"
    statistics = {key: array for key, array in stock(name).items() if key.startswith("ob_rms/")}
    rest = {key: array for key, array in stock(name).items() if key not in statistics}
    save = baselines_ckpt.write(tmp_path / "agent.pkl", Checkpoint(rest))
    file = baselines_ckpt.write(tmp_path / "agent" / "obs_rms.pkl", Checkpoint(statistics))

    unasked = read_policy(save, Hints())
    assert unasked.network.vec_normalize is None
    assert f"--normalize {file}" in unasked.assumptions[-1]
    records.check(runners.onnx(save, tmp_path, normalize=file), RECORDS[name])
    with pytest.raises(CheckpointError, match="holds no statistics"):
        Hints.parse(normalize=save)


def test_a_dict_that_nests_its_weights(tmp_path):
    def read(params):
        top = {"args": {"seed": 1}, "datapoints": [[16, np.float64(8)]], "params": params}
        (tmp_path / "save").write_bytes(pickle.dumps(top, protocol=3))
        return baselines_ckpt.read(tmp_path / "save")

    arrays = [np.ones((2, 3)), np.zeros(3)]
    assert read({"model": arrays}) == Checkpoint.unnamed(arrays)
    assert read({"model": arrays}).left_out == ("args", "datapoints")
    assert list(read({"a": arrays, "b": {"w:0": arrays[0]}})) == ["params/a/0", "params/a/1", "params/b/w"]
