"""RLlib's checkpoints, read without Ray. tests/data/rllib/generate.py recorded the archives."""

import os
import pickle
import shutil
import zipfile

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, read
from baselines_ckpt.formats import rllib

from ..support import ROOT, assert_same, python

ARCHIVES = {path.stem: path for path in sorted((ROOT / "tests" / "data" / "rllib").glob("*.zip"))}
NEW, OLD = "ray2.61.0_new", "ray2.61.0_old"
MODULES = "learner_group/learner/rl_module"


@pytest.fixture
def recorded(tmp_path):
    def unpack(name):
        if "msgpack" in name:
            pytest.importorskip("msgpack")
        with zipfile.ZipFile(ARCHIVES[name]) as archive:
            archive.extractall(tmp_path)
        return tmp_path / "checkpoint"

    return unpack


def expected(top, policy):
    with np.load(top.parent / "expected" / f"{policy}.npz") as arrays:
        return dict(arrays)


def state_file(top, policy):
    return next(path for path in top.rglob("*_state.*") if path.parent.name == policy and path.suffix != ".pt")


@pytest.mark.parametrize("policy", ["p0", "p1"])
@pytest.mark.parametrize("name", ARCHIVES)
def test_every_path_to_a_policy_gives_its_weights_and_filter(recorded, name, policy):
    top = recorded(name)
    file = state_file(top, policy)
    above = [folder for folder in file.parents if top in (folder, *folder.parents)]
    for path in [file, *above, *top.glob("algorithm_state.*"), f"{top}{os.sep}"]:
        weights = read(path, policy)
        assert_same(weights, expected(top, policy))
        assert (weights.format, weights.metadata["policy"]) == ("rllib", policy)
    assert_same(read(file), expected(top, policy))
    assert_same(read(file.parent), expected(top, policy))


@pytest.mark.parametrize("name", [NEW, OLD])
def test_the_ids_are_listed_unless_one_of_them_is_chosen(recorded, name):
    top = recorded(name)
    with pytest.raises(CheckpointError, match=r"2 policies.*--policy.*'p0', 'p1'"):
        read(top)
    with pytest.raises(CheckpointError, match=r"no policy 'p2'.*'p0', 'p1'"):
        read(top, "p2")
    with pytest.raises(CheckpointError, match=r"no policy 'p1'.*'p0'"):
        read(state_file(top, "p0").parent, "p1")
    shutil.rmtree(state_file(top, "p0").parent)
    assert_same(read(top), expected(top, "p1"))


def test_the_current_folder_is_a_path_like_any_other(recorded, monkeypatch):
    top = recorded(NEW)
    monkeypatch.chdir(top / MODULES / "p1")
    assert_same(read("."), expected(top, "p1"))
    assert_same(read("module_state.pkl"), expected(top, "p1"))


def test_a_policy_that_was_copied_out_keeps_its_filter_and_needs_no_id(recorded, tmp_path):
    top = recorded(OLD)
    copy = shutil.copy(state_file(top, "p0"), tmp_path)
    assert_same(read(copy, "opponent"), expected(top, "p0"))


def test_another_policy_is_never_opened(recorded):
    top = recorded(NEW)
    state_file(top, "p0").write_bytes(b"lost")
    (top / "algorithm_state.pkl").write_bytes(b"lost")
    assert_same(read(top, "p1"), expected(top, "p1"))


@pytest.mark.parametrize("name", [NEW, NEW + "_msgpack", OLD])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda _: b"", lambda _: pickle.dumps(7)])
def test_a_damaged_state_is_an_error_that_names_the_checkpoint(recorded, name, damage):
    top = recorded(name)
    file = state_file(top, "p0")
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(CheckpointError, match=r"cannot read .*checkpoint"):
        read(top, "p0")


def test_a_damaged_filter_is_not_passed_over(recorded):
    top = recorded(NEW)
    (top / "env_runner/env_to_module_connector/MeanStdFilter/state.pkl").write_bytes(b"\x80\x04")
    with pytest.raises(CheckpointError, match="cut short"):
        read(top, "p0")


def test_a_checkpoint_without_its_policies_says_so(recorded):
    top = recorded(OLD)
    shutil.rmtree(top / "policies")
    with pytest.raises(CheckpointError, match="whole folder"):
        read(top / "algorithm_state.pkl")


def test_the_commands_take_a_policy_and_import_neither_ray_nor_torch(recorded, tmp_path):
    top, converted = recorded(NEW), tmp_path / "p1.safetensors"
    for arguments in [("convert", top, converted), ("diff", top, converted), ("inspect", top)]:
        done = python("-X", "importtime", "-m", "baselines_ckpt", *arguments, "--policy", "p1")
        assert not {"ray", "torch"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "observation_filter/1/mean" in done.stdout
    assert_same(read(converted), expected(top, "p1"))


# Up to Ray 2.0 a checkpoint was one file. These are pickled here, in the layouts of those releases.

NAMED = {"fc_1/kernel": np.arange(6, dtype="f4").reshape(2, 3), "fc_1/bias": np.ones(3, "f4")}
FLAT = np.arange(9, dtype="f4")


class RunningStat:
    def __init__(self, count):
        self._n, self._M, self._S = count, np.full(2, count / 2), np.full(2, count * 3.0)


class MeanStdFilter:
    def __init__(self, statistics):
        self.rs = statistics


class NoFilter:
    pass


def filter_arrays(scope, count):
    stat = RunningStat(count)
    return {f"{scope}/count": np.int64(count), f"{scope}/mean": stat._M, f"{scope}/squared_deviations": stat._S}


def single_file(folder, states, filters=None, key="worker", number=3, protocol=3):
    worker = {"filters": filters or dict.fromkeys(states, NoFilter()), "state": states}
    path = folder / f"checkpoint-{number}"
    path.write_bytes(pickle.dumps({key: pickle.dumps(worker, protocol), "optimizer": [0, 0]}, protocol))
    return path


@pytest.mark.parametrize(
    "key, state, arrays",
    [
        ("evaluator", FLAT, [FLAT]),
        ("evaluator", [FLAT, 0.02], [FLAT]),
        ("worker", NAMED, NAMED),
        ("worker", {**NAMED, "_optimizer_variables": {"beta1_power": np.float32(0.9)}, "global_timestep": 4}, NAMED),
        ("worker", {"weights": NAMED, "global_timestep": 4}, NAMED),
        ("worker", {"_state": list(NAMED.values())}, list(NAMED.values())),
    ],
)
@pytest.mark.parametrize("protocol", [3, 4])
def test_a_single_file_holds_named_weights_or_unnamed_ones(tmp_path, key, state, arrays, protocol):
    path = single_file(tmp_path, {"default": state}, key=key, protocol=protocol)
    wanted = arrays if isinstance(arrays, dict) else baselines_ckpt.Checkpoint.unnamed(arrays)
    assert_same(read(tmp_path), wanted)
    assert_same(read(path), wanted)
    assert_same(read(shutil.move(str(path), str(tmp_path / "renamed.pkl"))), wanted)


def test_a_single_file_gives_each_policy_its_own_filter(tmp_path):
    nest = {"speed": RunningStat(7), "angle": (RunningStat(5), RunningStat(6))}
    filters = {"a": MeanStdFilter(RunningStat(4)), 1: MeanStdFilter(nest)}
    path = single_file(tmp_path, {"a": NAMED, 1: NAMED}, filters)
    assert_same(read(path, "a"), {**NAMED, **filter_arrays("observation_filter", 4)})
    parts = [filter_arrays(f"observation_filter/{part}", count) for part, count in enumerate([5, 6, 7])]
    assert_same(read(path, "1"), {**NAMED, **parts[0], **parts[1], **parts[2]})


class DefaultConfig(dict):
    pass


def test_the_config_in_a_single_file_of_ray_2_0_is_recorded(tmp_path):
    config = DefaultConfig(env="FrozenLake-v1", lr=0.1, model={"fcnet_activation": "relu"})
    worker = {"filters": {}, "state": {"default": NAMED}, "policy_config": config}
    (tmp_path / "checkpoint-1").write_bytes(pickle.dumps({"worker": pickle.dumps(worker)}))
    assert read(tmp_path).metadata["rllib"] == {"env": "FrozenLake-v1", "fcnet_activation": "relu", "has_config": True}


def test_evolution_strategies_keep_a_vector_and_a_filter_at_the_top(tmp_path):
    (tmp_path / "checkpoint-1").write_bytes(pickle.dumps({"weights": FLAT, "filter": MeanStdFilter(RunningStat(4))}))
    (tmp_path / "checkpoint-1.tune_metadata").touch()
    assert_same(read(tmp_path), {"unnamed/000000": FLAT, **filter_arrays("observation_filter", 4)})


def test_a_folder_of_single_files_lists_them(tmp_path):
    for number in (1, 2):
        single_file(tmp_path, {"default": FLAT}, number=number)
    with pytest.raises(CheckpointError, match="checkpoint-1, checkpoint-2"):
        read(tmp_path)


def test_a_policy_without_a_network_is_an_error(tmp_path):
    path = single_file(tmp_path, {"random": None, "scripted": {}})
    for policy in ("random", "scripted"):
        with pytest.raises(CheckpointError, match="choose a policy that has a network"):
            read(path, policy)


def test_no_code_in_a_checkpoint_runs(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    assert_same(read(single_file(tmp_path, {"default": {"weights": NAMED, "config": Maker()}})), NAMED)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["checkpoint-100", "policy_state.pkl", "module_state.pkl"])
def test_other_saves_with_these_names_are_left_to_their_own_readers(tmp_path, name):
    path = baselines_ckpt.write(tmp_path / name, {"weights": FLAT, "worker": FLAT}, "joblib")
    assert not rllib.claims(path) and not rllib.claims(str(tmp_path)) and not rllib.claims(path + ".absent")
    assert read(path).format == "joblib"
