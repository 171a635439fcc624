"""The network in the .meta of a converted ckpt, against what real Baselines answered."""

import os
import warnings

import numpy as np
import pytest

from baselines_ckpt import Checkpoint, CheckpointError, CheckpointWarning, cli, convert, export, read, write
from baselines_ckpt.exporters import read_policy
from baselines_ckpt.network import Hints
from baselines_ckpt.network.roles import policy_part

from ..exporters import records, test_heads
from ..exporters import tensorflow_runners as runners
from ..network.rllib_answers import assert_acts_alike
from ..network.test_rllib_recorded import recorded  # noqa: F401
from ..support import assert_same, python, tensorflow_reads

pytestmark = pytest.mark.filterwarnings("ignore:assuming that")

RECORDS = records.everything()
NORMALISED = "ppo2 gaussian copy VecNormalize"


def converted(weights, folder, **options):
    return convert(write(folder / "source", weights), folder / "converted.ckpt", **options)


def stock(name):
    return policy_part(records.stock(RECORDS[name]))


def first_observations(name):
    return records.observations(**RECORDS[name]["inputs"])[0]


@pytest.mark.parametrize(
    "name", ["ppo2", NORMALISED, "cnn atari", "a2c lstm", "deepq dueling", "ddpg", "lstm layer norm acer"]
)
def test_the_network_is_computed_from_the_variables(name, tmp_path):
    """The graph is made while every value is wrong, and answers as Baselines did once the right ones are restored."""
    right = policy_part(records.ours(RECORDS[name]))
    wrong = right.replace({key: np.ones_like(array) for key, array in right.items()})
    session = runners.restored(converted(wrong, tmp_path), values_from=write(tmp_path / "right.ckpt", right))
    records.check(runners.by_names(session), RECORDS[name])


def test_the_conversion_stays_exact_and_records_no_guess(tmp_path):
    weights = records.stock(RECORDS[NORMALISED])
    with pytest.warns(CheckpointWarning, match="assuming that .*tanh"):
        prefix = converted(weights, tmp_path)
    assert_same(tensorflow_reads(prefix), weights)
    back = read(convert(prefix, tmp_path / "back"))
    assert back == weights and list(back) == list(weights) and back.metadata == read(tmp_path / "source").metadata
    assert read_policy(prefix, Hints()).assumptions == read_policy(weights, Hints()).assumptions
    assert read_policy(prefix, Hints("relu")).network == read_policy(weights, Hints("relu")).network


def test_an_unnamed_list(tmp_path):
    prefix = converted(Checkpoint.unnamed(np.ones_like(array) for array in stock("ppo2").values()), tmp_path)
    right = write(tmp_path / "right.ckpt", Checkpoint.unnamed(stock("ppo2").values()))
    records.check(runners.by_names(runners.restored(prefix, right)), RECORDS["ppo2"])


def her(seed):
    shapes = {"main/pi/_0/kernel": (5, 4), "main/pi/_0/bias": 4, "main/pi/_1/kernel": (4, 2), "main/pi/_1/bias": 2}
    shapes.update({"o_stats/mean": 3, "o_stats/std": 3, "g_stats/mean": 2, "g_stats/std": 2})
    random = np.random.RandomState(seed)
    return {f"ddpg/{name}": random.uniform(0.1, 0.5, shape).astype("f4") for name, shape in shapes.items()}


def test_arrays_that_the_recogniser_joins(tmp_path):
    session = runners.restored(converted(her(0), tmp_path), write(tmp_path / "other.ckpt", her(1)))
    observation, achieved, goal = np.split(np.random.RandomState(0).rand(4, 7), [3, 5], axis=1)
    step = runners.frozen_graph(export(Checkpoint(her(1)), tmp_path / "her.pb"))
    expected = step(observation=observation, achieved_goal=achieved, desired_goal=goal)["action"]
    tensors = runners.collections(session)
    found = session.run(tensors["action"], {tensors["observation"]: observation, tensors["goal"]: goal})
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("case", ["ray2.38.0_torch/new-sac", "ray2.6.3_tf/old-impala_vision_lstm"])
def test_arrays_that_the_recogniser_transposes_or_reorders(case, recorded, tmp_path):  # noqa: F811
    checkpoint, answers = recorded(case)
    right = read(checkpoint)
    wrong = right.replace({key: np.ones_like(array) for key, array in right.items()})
    session = runners.restored(converted(wrong, tmp_path), values_from=write(tmp_path / "right.ckpt", right))
    assert_acts_alike(right, answers, lambda *_: runners.by_names(session), tmp_path)


def test_an_array_that_the_recogniser_computes_is_never_frozen_in(recorded, tmp_path):  # noqa: F811
    checkpoint, _ = recorded("ray2.38.0_torch/new-ppo_filter")
    with pytest.warns(CheckpointWarning, match="no network: its network needs observation_filter/std"):
        prefix = convert(checkpoint, tmp_path / "m.ckpt")
    assert read(prefix) == read(checkpoint) and not runners.collections(runners.restored(prefix))


@pytest.mark.parametrize(
    "name, expected",
    [
        ("ppo2", {"head": "logits", "value": "value"}),
        ("acer", {"head": "logits", "value": "q"}),
        ("deepq dueling", {"head": "q", "action": "action"}),
        ("a2c lstm", {"head": "logits", "value": "value", "next_state": "next_state"}),
    ],
)
def test_the_collections(name, expected, tmp_path):
    record = RECORDS[name]
    session = runners.restored(converted(policy_part(records.ours(record)), tmp_path))
    tensors = runners.collections(session)

    def step(obs, **memory):
        feed = {tensors[key]: value for key, value in {"observation": obs, **memory}.items()}
        return session.run({key: tensors[key] for key in expected}, feed)

    found = records.play(step, record["inputs"], record["state_size"])
    records.assert_close(found, {key: record["outputs"][output] for key, output in expected.items()})


def test_as_in_a_live_model_the_collections_leave_normalisation_out_and_sample(tmp_path):
    weights, answers = stock(NORMALISED), RECORDS[NORMALISED]["outputs"]
    session = runners.restored(converted(weights, tmp_path))
    tensors = runners.collections(session)
    obs = (first_observations(NORMALISED)[0] - weights["ob_rms/mean"]) / np.sqrt(weights["ob_rms/std"] + 1e-8)
    feed = {tensors["observation"]: np.tile(np.clip(obs, -10, 10), (20_000, 1))}
    mean, actions = session.run([tensors["head"], tensors["action"]], feed)
    np.testing.assert_allclose(mean[0], answers["mean"][0][0], rtol=1e-4, atol=1e-5)
    noise = (actions - mean) / np.exp(answers["logstd"][0][0])
    assert np.abs(noise.mean(0)).max() < 0.05 and np.abs(noise.std(0) - 1).max() < 0.05


def test_choices_and_switches_are_drawn_with_their_probabilities(tmp_path):
    odds = np.exp(test_heads.SCORES[0])
    choices = [np.average(range(2), weights=odds[:2]), np.average(range(4), weights=odds[2:])]
    for name, expected in [("multi-discrete", choices), ("multi-binary", odds / (1 + odds))]:
        session = runners.restored(converted(test_heads.CASES[name][0], tmp_path / name))
        actions = session.run(
            runners.collections(session)["action"], {"obs:0": np.tile(test_heads.OBS[0], (40_000, 1))}
        )
        np.testing.assert_allclose(actions.mean(0), expected, atol=0.04)


def test_statistics_from_another_file_are_constants(tmp_path):
    statistics = {key: array for key, array in stock(NORMALISED).items() if "_rms/" in key}
    policy = {key: array for key, array in stock(NORMALISED).items() if key not in statistics}
    prefix = converted(policy, tmp_path, normalize=write(tmp_path / "statistics", statistics))
    assert read(prefix) == policy
    records.check(runners.by_names(runners.restored(prefix)), RECORDS[NORMALISED])


def test_a_save_that_is_not_recognised_gets_only_variables_and_no_warning(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", CheckpointWarning)
        prefix = converted({"w": np.ones(3)}, tmp_path)
    assert not runners.collections(runners.restored(prefix))
    with pytest.warns(CheckpointWarning, match="no network"):
        convert(prefix, tmp_path / "again.ckpt", activation="relu")


@pytest.mark.parametrize("name, message", [("m.ckpt", "flags do not fit.*no elu"), ("m.npz", "--to ckpt")])
def test_a_flag_that_cannot_be_followed_is_refused(name, message, tmp_path):
    with pytest.raises(CheckpointError, match=message):
        convert(write(tmp_path / "source", records.ours(RECORDS["ppo2"])), tmp_path / name, activation="elu")
    assert os.listdir(tmp_path) == ["source"]


def test_a_tree_takes_the_flags(tmp_path, capsys):
    write(tmp_path / "runs" / "policy", stock("mlp relu"))
    write(tmp_path / "runs" / "other", {"w": np.ones(3)})
    command = ["convert", "--recursive", str(tmp_path / "runs"), str(tmp_path / "out"), "--to", "ckpt"]
    assert cli.main(command) == 0
    output = capsys.readouterr().out
    assert "policy.ckpt: Assuming that" in output and "other.ckpt: Its .meta holds the variables but no" in output
    assert cli.main([*command, "--activation", "relu", "--force"]) == 0
    records.check(runners.by_names(runners.restored(tmp_path / "out" / "policy.ckpt")), RECORDS["mlp relu"])


def test_moving_arrays_loads_nothing_about_networks(tmp_path):
    write(tmp_path / "m", {"w": np.ones(1)})
    script = "import sys; from baselines_ckpt.cli import main; main(); print(*sys.modules)"
    loaded = python("-c", script, "convert", tmp_path / "m", tmp_path / "m.npz").stdout.split()
    parts = {name.split(".")[1] for name in loaded if name.startswith("baselines_ckpt.")}
    assert "formats" in parts and not parts & {"network", "exporters", "live", "shim", "training"}
