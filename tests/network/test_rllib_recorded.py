"""Exported RLlib policies against recorded answers, for TensorFlow and Ray 2.38. See tests/data/rllib/generate.py."""

import copy
import io
import json
import pickle
import shutil
import tarfile

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import Checkpoint, CheckpointError, read
from baselines_ckpt.network import Hints, recognise, summarise
from baselines_ckpt.spaces import Box

from ..exporters import runners
from ..support import ROOT
from .rllib_answers import assert_acts_alike

DATA = ROOT / "tests" / "data" / "rllib"
TF, TORCH = "ray2.6.3_tf/old-", "ray2.38.0_torch/new-"


def recorded_files():
    files = {}
    for path in sorted(DATA.glob("*.tar.xz")):
        with tarfile.open(path) as archive:
            for member in archive:
                files[f"{path.name[: -len('.tar.xz')]}/{member.name}"] = archive.extractfile(member).read()
    return files


FILES = recorded_files()
CASES = [name.rpartition("/")[0] for name in FILES if name.endswith("answers.npz")]


@pytest.fixture
def recorded(tmp_path):
    def unpack(case):
        for name, content in FILES.items():
            if name.startswith(f"{case}/"):
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_bytes(content)
        return tmp_path / case / "checkpoint", dict(np.load(io.BytesIO(FILES[f"{case}/answers.npz"])))

    return unpack


@pytest.mark.parametrize("case", CASES)
def test_a_converted_checkpoint_acts_as_rllib_did(recorded, tmp_path, case):
    saved, answers = recorded(case)
    weights = read(baselines_ckpt.write(tmp_path / "converted.safetensors", read(saved)))
    assumptions = assert_acts_alike(weights, answers, runners.onnx, tmp_path)
    assert len(assumptions) == ("noisy" in case)


@pytest.mark.parametrize(
    "case, summary",
    [
        (TF + "dqn", ("DQN", "mlp")),
        (TF + "impala_vision_lstm", ("Impala", "cnn_lstm")),
        (TORCH + "sac", ("SAC", "mlp")),
    ],
)
def test_the_algorithm_and_the_network_are_named(recorded, case, summary):
    assert summarise(read(recorded(case)[0])) == summary


def test_the_state_file_of_ray_2_38_reads_by_itself(recorded):
    saved, _ = recorded(TORCH + "ppo_filter")
    assert read(saved / "learner_group/learner/rl_module/default_policy/module_state.pt") == read(saved)


def test_weights_without_a_config_take_what_the_user_says(recorded, tmp_path):
    weights = read(recorded(TF + "ppo_gaussian")[0])
    bare = Checkpoint(weights)
    activation, actions = recognise(bare, Hints()).assumptions
    assert "activation is tanh" in activation and "Discrete" in actions

    hints = Hints(activation="silu", action_space=Box(np.float32([-2, 0]), np.float32([2, 0.5])))
    told, known = recognise(bare, hints), recognise(weights, Hints())
    assert (told.network.policy, told.head) == (known.network.policy, known.head)
    assert told.assumptions == ("normalize_actions was False",)


@pytest.mark.parametrize(
    "name, dumps", [("params.pkl", pickle.dumps), ("params.json", lambda x: json.dumps(x).encode())]
)
def test_a_single_file_takes_its_config_from_the_folder_of_its_trial(recorded, tmp_path, name, dumps):
    saved, answers = recorded(TF + "ppo_vision_shared")
    worker = {"filters": {}, "state": {"default_policy": dict(read(saved))}}
    file = tmp_path / "trial" / "checkpoint_1" / "checkpoint-1"
    file.parent.mkdir(parents=True)
    file.write_bytes(pickle.dumps({"worker": pickle.dumps(worker)}))
    with pytest.raises(CheckpointError, match="strides are not known"):
        recognise(read(file), Hints(obs_shape=(9, 8, 2)))

    params = tmp_path / "trial" / name
    model = {"conv_activation": "tanh", "conv_filters": read(saved).metadata["rllib"]["conv_filters"]}
    params.write_bytes(dumps({"env": "Maze-v0", "model": model}))
    step = runners.onnx(read(file), tmp_path, obs_shape=(9, 8, 2))
    logits = step(obs=answers["in/obs"].astype(np.float32))["logits"]
    np.testing.assert_allclose(logits, answers["model_output"][: len(logits)], atol=1e-5, rtol=1e-4)

    params.write_bytes(b"lost")
    assert read(file) == read(saved)


def test_each_policy_takes_the_filter_of_the_agent_with_its_number_unless_told(tmp_path):
    shutil.unpack_archive(str(DATA / "ray2.61.0_new.zip"), str(tmp_path))
    weights = read(tmp_path / "checkpoint", "p1")
    policy = recognise(weights, Hints())
    assert "the agent 1, of 0, 1" in policy.assumptions[0]
    assert np.array_equal(policy.arrays["observation_filter/mean"], weights["observation_filter/1/mean"])

    weights.metadata["rllib"]["agent"] = "0"
    policy = recognise(weights, Hints())
    assert not policy.assumptions
    assert np.array_equal(policy.arrays["observation_filter/mean"], weights["observation_filter/0/mean"])
    weights.metadata["rllib"]["agent"] = "7"
    with pytest.raises(CheckpointError, match="choose from 0, 1"):
        recognise(weights, Hints())


def test_a_policy_that_has_lost_its_filter_is_refused(tmp_path):
    shutil.unpack_archive(str(DATA / "ray2.6.3_old_without_connectors.zip"), str(tmp_path))
    folder = tmp_path / "checkpoint" / "policies" / "p0"
    assert not recognise(read(folder), Hints()).assumptions
    with pytest.raises(CheckpointError, match="whole checkpoint"):
        recognise(read(shutil.copytree(str(folder), str(tmp_path / "alone"))), Hints())


def test_a_custom_model_is_refused_by_its_config_or_by_its_variables(recorded):
    weights = read(recorded(TF + "appo")[0])
    with pytest.raises(CheckpointError, match="default models: these variables are left over: default_policy/mask/k"):
        recognise(weights.replace({**weights, "default_policy/mask/kernel": np.ones((3, 3))}), Hints())
    weights.metadata["rllib"]["custom_model"] = "masked"
    with pytest.raises(CheckpointError, match="custom model"):
        recognise(weights, Hints())


@pytest.mark.parametrize(
    "case", [TF + "dqn_deep", TF + "ppo_dict", TORCH + "ppo_gaussian", "ray2.6.3_tf2/old-impala_vision_lstm"]
)
def test_a_wrong_setting_or_array_gives_a_policy_or_a_clear_error(recorded, case):
    weights = read(recorded(case)[0])
    changed = []
    for name in weights.metadata["rllib"]:
        for value in (None, "text", -3, 1e400, [], [[0]], {}, {"space": "Box"}, {"space": "Discrete", "n": 0}):
            metadata = copy.deepcopy(weights.metadata)
            metadata["rllib"][name] = value
            changed.append(Checkpoint(weights, metadata))
    for name in weights:
        changed.append(weights.replace({other: array for other, array in weights.items() if other != name}))
        changed.append(weights.replace({**weights, name: np.ones([7] * weights[name].ndim)}))

    errors = 0
    for broken in changed:
        summarise(broken)
        try:
            recognise(broken, Hints())
        except CheckpointError:
            errors += 1
    assert 0 < errors < len(changed)
