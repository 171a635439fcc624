"""convert, inspect and diff, as they are typed."""

import json
import os
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest

from baselines_ckpt import Checkpoint, cli, read, write

from ..support import assert_same, python

PPO2 = {
    "ob_rms/mean": np.zeros(4),
    "ob_rms/std": np.ones(4),
    "ob_rms/count": np.array(1.0),
    "ppo2_model/pi/mlp_fc0/w": np.ones((4, 8), "f4"),
    "ppo2_model/pi/mlp_fc0/b": np.full(8, 2, "f4"),
    "ppo2_model/pi/w": np.full((8, 2), 3, "f4"),
    "ppo2_model/pi/b": np.full(2, 4, "f4"),
    "ppo2_model/vf/w": np.full((8, 1), 5, "f4"),
    "ppo2_model/vf/b": np.full(1, 6, "f4"),
    "beta1_power": np.float32(0.9),
    "ppo2_model/pi/b/Adam": np.array([np.nan, 0], "f4"),
}
POLICY = {name: array for name, array in PPO2.items() if name.startswith("ppo2") and "Adam" not in name}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    joblib.dump({f"{name}:0": array for name, array in PPO2.items()}, "stock")

    def run(line, status=0):
        found = cli.main(line.split())
        output = "".join(capsys.readouterr())
        assert found == status, output
        return output

    return run


def tree(folder):
    return {
        str(file): (file.read_bytes(), file.stat().st_mtime_ns) for file in Path(folder).rglob("*") if file.is_file()
    }


def test_joblib_to_ckpt_and_back(run):
    pytest.importorskip("tensorflow")
    assert "no network" in run("convert stock out/m --to ckpt")
    assert len(os.listdir("out")) == 4
    assert "no network" not in run("convert out/m back")
    assert_same(joblib.load("back"), joblib.load("stock"))
    assert list(joblib.load("back")) == list(joblib.load("stock"))


def test_a_list_survives_a_ckpt(run):
    pytest.importorskip("tensorflow")
    joblib.dump([np.full(2, number) for number in range(12)], "list")
    run("convert list list.ckpt")
    run("convert list.ckpt back")
    assert [array[0] for array in joblib.load("back")] == list(range(12))


@pytest.mark.parametrize("name", ["m", "m.safetensors", "m.ckpt"])
def test_nothing_is_overwritten_without_force(run, name):
    if name.endswith("ckpt"):
        pytest.importorskip("tensorflow")
    write(name, {"w": np.ones(1)})
    before = tree(".")
    assert "--force" in run(f"convert stock {name}", 2) and tree(".") == before
    run(f"convert stock {name} --force")
    assert_same(read(name), PPO2)


def test_policy_only_and_rename(run):
    run("convert stock m --policy-only --rename ppo2_model=a2c_model --rename ob_rms/mean=mean")
    assert list(read("m")) == ["mean", "ob_rms/std", "ob_rms/count", *(name.replace("ppo2", "a2c") for name in POLICY)]


@pytest.mark.parametrize("expected", [PPO2, POLICY])
def test_like_names_a_list_by_position(run, expected):
    joblib.dump(list(expected.values()), "list")
    run("convert list m --like stock")
    assert_same(read("m"), expected)


def test_like_goes_by_shape_alone_when_the_order_is_lost(run):
    distinct = {name: array for name, array in POLICY.items() if "/pi/" in name}
    joblib.dump(list(distinct.values()), "list")
    write("sorted", dict(sorted(distinct.items())))
    run("convert list m --like sorted")
    assert_same(read("m"), distinct)
    write("twins", {"a/w": np.zeros(2), "b/w": np.zeros(2)})
    joblib.dump([np.ones(2), np.zeros(2)], "pair")
    assert "ambiguous: 'a/w' and 'b/w'" in run("convert pair n --like twins", 2)
    assert "match neither" in run("convert pair n --like stock", 2) and not os.path.exists("n")


def test_a_tree_is_converted_past_bad_files_and_only_once(run):
    for name in ("runs/a/checkpoints/00001", "runs/b/m.safetensors"):
        write(name, PPO2)
    Path("runs/a/log.txt").write_text("hello")
    Path("runs/a/cut").write_bytes(Path("stock").read_bytes()[:-99])
    Path("runs/b/lost.data-00000-of-00001").write_bytes(b"1234")
    sources = tree("runs")
    output = run("convert --recursive runs runs/out --to joblib", 1)
    assert output.count("error: ") == 2 and "2 converted, 0 already done, 1 without weights, 2 failed" in output
    outputs = tree("runs/out")
    expected = ["runs/out/a/checkpoints/00001.joblib", "runs/out/b/m.safetensors.joblib"]
    assert sorted(outputs) == list(map(os.path.normpath, expected))
    assert_same(read("runs/out/a/checkpoints/00001"), PPO2)
    assert "0 converted, 2 already done" in run("convert --recursive runs runs/out --to joblib", 1)
    assert tree("runs") == {**sources, **outputs}


def test_a_changed_source_needs_force_and_two_sources_never_share_an_output(run):
    write("runs/m", PPO2)
    run("convert --recursive runs out --to safetensors")
    write("runs/m", POLICY)
    assert "--force" in run("convert --recursive runs out --to safetensors", 1)
    write("runs/m.safetensors", {"w": np.ones(1)})
    assert f"belongs to runs{os.sep}m" in run("convert --recursive runs out --to safetensors --force", 1)
    assert_same(read("out/m"), POLICY)


def test_the_newest_checkpoint_of_a_folder_stays_its_newest(run):
    pytest.importorskip("tensorflow")
    write("runs/z.ckpt", PPO2)
    write("runs/a.ckpt", POLICY)
    run("convert --recursive runs out --to ckpt")
    assert read("out").path == os.path.join("out", "a.ckpt")


def test_inspect(run):
    output = run("inspect stock")
    assert "algorithm: ppo2" in output and "network:   mlp" in output and "format:    joblib" in output
    assert "policy: 6 tensors, 67 values, 268 bytes" in output and "normalisation: 3 tensors" in output
    assert [line.split()[0] for line in output.splitlines() if "NaN" in line] == ["ppo2_model/pi/b/Adam"]
    found = json.loads(run("inspect stock --json"))
    assert found["totals"] == {"tensors": 11, "values": 79, "bytes": 352}
    assert [found["tensors"][-2][key] for key in ("name", "shape", "group")] == ["beta1_power", [], "optimizer"]


def test_control_characters_are_shown_escaped(run):
    write("m", Checkpoint({"żółw\x1b[2J\n": np.ones(1)}, {"algorithm": "\x07"}))
    for output in (run("inspect m"), run("diff m stock", 1)):
        assert "żółw\\x1b[2J\\n" in output and output.replace("\n", "").isprintable()


def test_diff(run):
    write("same.safetensors", PPO2)
    write("near", {**PPO2, "ppo2_model/vf/b": np.array([6.5], "f4")})
    write("part", POLICY)
    run("diff stock same.safetensors")
    assert "ppo2_model/vf/b: largest difference 0.5" in run("diff stock near", 1)
    for tolerance, status in [("--atol 0.4", 1), ("--atol 0.5", 0), ("--rtol 0.07", 1), ("--rtol 0.08", 0)]:
        run(f"diff stock near {tolerance}", status)
    assert "beta1_power: only in A" in run("diff stock part --atol 9", 1)


@pytest.mark.parametrize(
    "line, message",
    [
        ("inspect missing", "saves nearby: stock"),
        ("diff stock missing", "no save at missing"),
        ("convert stock m --to hdf5", "unknown format"),
        ("convert stock stock/m", "cannot write"),
        ("convert --recursive . out", "add --to"),
        ("convert --recursive . . --to joblib", "holds the sources"),
    ],
)
def test_bad_input_gets_one_line(run, line, message):
    output = run(line, 2)
    assert output.startswith("error: ") and message in output and output.count("\n") == 1


def test_writing_a_ckpt_without_tensorflow_names_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assert "baselines_ckpt[tensorflow]" in run("convert stock m.ckpt", 2) and os.listdir(".") == ["stock"]


@pytest.mark.parametrize("command", ["convert", "inspect", "diff", "export"])
def test_help_has_an_example(command):
    assert f"example: baselines-ckpt {command}" in python("-m", "baselines_ckpt", command, "--help").stdout
