"""The way back from a module that to_torch made. tests/live/test_torch_saves.py takes it into real Baselines."""

import copy
import pickle

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError
from baselines_ckpt.exporters import read_policy
from baselines_ckpt.network import Hints
from tests.exporters import records, runners
from tests.exporters.fine_tune import fine_tuned
from tests.support import assert_same

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:assuming that")
RECORDS = records.everything()


def source(name):
    record = RECORDS[name]
    return records.ours(record) if record["facts"] else records.stock(record)


def answers(module, name):
    return records.play(runners.torch_module(module), RECORDS[name]["inputs"], RECORDS[name]["state_size"])


def assert_exports_alike(save, module, name):
    records.assert_close(answers(baselines_ckpt.to_torch(save), name), answers(module, name))


@pytest.mark.parametrize("name", RECORDS)
def test_a_fine_tuned_module_exports(name):
    module = fine_tuned(baselines_ckpt.to_torch(source(name)))
    assert_exports_alike(baselines_ckpt.capture(module), module, name)


@pytest.mark.parametrize("name", ["ppo2 gaussian copy VecNormalize", "cnn_lstm", "deepq layer norm", "ppo1 gaussian"])
def test_an_untouched_module_gives_back_the_same_bits(name):
    original = read_policy(source(name), Hints()).arrays
    restored = read_policy(baselines_ckpt.capture(baselines_ckpt.to_torch(source(name))), Hints()).arrays
    assert_same(restored, original)


@pytest.mark.parametrize("suffix", [".pt", ".safetensors", ".npz", ".joblib"])
def test_a_save_exports_to_onnx_and_loads_into_a_new_module(suffix, tmp_path):
    name = "lstm gaussian normalised"
    module, fresh = fine_tuned(baselines_ckpt.to_torch(source(name))), baselines_ckpt.to_torch(source(name))
    path = baselines_ckpt.save(module, tmp_path / ("tuned" + suffix))
    found = records.play(runners.onnx(path, tmp_path), RECORDS[name]["inputs"], RECORDS[name]["state_size"])
    records.assert_close(found, answers(module, name))
    if suffix == ".pt":
        fresh.load_state_dict(torch.load(path), strict=True)
    else:
        baselines_ckpt.load(fresh, path)
    torch.testing.assert_close(fresh.state_dict(), module.state_dict(), rtol=0, atol=0)


def test_the_state_dict_has_the_keys_of_the_first_release():
    lstm = ["pi_lstm.weight_ih", "pi_lstm.weight_hh", "pi_lstm.bias_ih", "pi_lstm.bias_hh"]
    others = ["logstd", "running_mean", "running_std", "pi.weight", "pi.bias", "vf.weight", "vf.bias"]
    assert set(baselines_ckpt.to_torch(source("lstm gaussian normalised")).state_dict()) == {*lstm, *others}


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))])
def test_a_copy_still_knows_its_network(duplicate):
    module = fine_tuned(duplicate(baselines_ckpt.to_torch(source("acer"))))
    assert_exports_alike(baselines_ckpt.capture(module), module, "acer")


@pytest.mark.parametrize("kind", ["torchrl", "actor_critic"])
def test_torchrls_modules_export(kind):
    pytest.importorskip("torchrl")
    name = "lstm gaussian normalised"
    wrapped = baselines_ckpt.to_torch(source(name), **{kind: True})
    plain = fine_tuned(baselines_ckpt.to_torch(source(name)))
    assert_exports_alike(baselines_ckpt.capture(fine_tuned(wrapped)), plain, name)


def test_an_actor_alone_exports_without_a_value():
    pytest.importorskip("torchrl")
    name = "ppo2 gaussian copy VecNormalize"
    actor, critic = fine_tuned(baselines_ckpt.to_torch(source(name), actor_critic=True))
    expected = answers(fine_tuned(baselines_ckpt.to_torch(source(name))), name)
    del expected["value"]
    records.assert_close(answers(baselines_ckpt.to_torch(baselines_ckpt.capture(actor)), name), expected)
    with pytest.raises(CheckpointError, match="lacks the layer pi_mlp_fc0"):
        baselines_ckpt.to_torch(baselines_ckpt.capture(critic))


@pytest.mark.parametrize("name", ["ppo2 gaussian copy VecNormalize", "trpo_mpi gaussian normalised"])
def test_statistics_that_were_changed_in_the_module_count(name):
    module = baselines_ckpt.to_torch(source(name))
    for key, buffer in module.named_buffers():
        buffer[1:] += 0 if "remainder" in key else 0.25
    assert_exports_alike(baselines_ckpt.capture(module), module, name)


def test_what_is_no_longer_the_network_is_refused():
    def assert_refused(module, reason):
        with pytest.raises(CheckpointError, match=reason):
            baselines_ckpt.to_torch(baselines_ckpt.capture(module))

    module = baselines_ckpt.to_torch(source("cnn_small flat biases"))
    assert_refused(torch.nn.ModuleDict({"policy": module, "extra": torch.nn.Linear(4, 4)}), "no place for.*extra")
    assert_refused(torch.nn.ModuleList([module, fine_tuned(copy.deepcopy(module))]), "several networks")
    module.divisor.fill_(128)
    assert_refused(module, "constants divisor")
    module.pi = torch.nn.Linear(128, 9)
    assert_refused(module, r"shape \[128, 9\] for ppo2_model/pi/w")


def test_a_bare_state_dict_is_refused_with_a_next_step_that_works(tmp_path):
    module = fine_tuned(baselines_ckpt.to_torch(source("ppo2")))
    torch.save(module.state_dict(), tmp_path / "bare.pt")
    with pytest.raises(CheckpointError, match=r"bare state dict.*to_torch.*baselines_ckpt\.save"):
        baselines_ckpt.to_torch(tmp_path / "bare.pt")
    fresh = baselines_ckpt.to_torch(source("ppo2"))
    baselines_ckpt.load(fresh, tmp_path / "bare.pt")
    assert_exports_alike(baselines_ckpt.save(fresh, tmp_path / "whole.pt"), module, "ppo2")


@pytest.mark.parametrize("damage", [None, {}, {"network": {}, "algorithm": None, "variables": {}}])
def test_a_malformed_record_is_refused(damage):
    weights = baselines_ckpt.Checkpoint({"pi.weight": np.ones((2, 4))}, {"torch_module": damage})
    with pytest.raises(CheckpointError, match="malformed"):
        baselines_ckpt.to_torch(weights)


@pytest.mark.parametrize("length", [True, 1.0, -1, "1"])
def test_a_recorded_shape_holds_only_counts(length):
    saved = copy.deepcopy(baselines_ckpt.capture(baselines_ckpt.to_torch(source("ppo1 gaussian"))))
    next(iter(saved.metadata["torch_module"]["variables"].values()))["shape"] = [length]
    with pytest.raises(CheckpointError, match="malformed"):
        read_policy(saved, Hints())
