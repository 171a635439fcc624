import argparse
import re
import sys

import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, CheckpointWarning
from baselines_ckpt.cli import export as command
from tests.support import ROOT, python

from . import records, runners

onnx = pytest.importorskip("onnx")
RECORDS = records.everything()


def run(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args(list(map(str, arguments))))


def signature(values):
    types = {value.name: value.type.tensor_type for value in values}
    return {
        name: (onnx.TensorProto.DataType.Name(kind.elem_type), *(d.dim_param or d.dim_value for d in kind.shape.dim))
        for name, kind in types.items()
    }


def test_flags_and_printed_assumptions(tmp_path, capsys):
    record = RECORDS["mlp relu"]
    save = baselines_ckpt.write(tmp_path / "stock", records.stock(record))
    assert run(save, tmp_path / "p.onnx", "--activation", "relu", "--obs-shape", "5") == 0
    records.check(runners.onnx_file(tmp_path / "p.onnx"), record)
    assert capsys.readouterr().out.splitlines() == [
        "Assuming that the action space is Discrete",
        "Assuming that observations were not normalised in training (the save has no statistics)",
        f"Wrote {tmp_path / 'p.onnx'}: obs (float32 [batch, 5]) -> action, logits, value",
    ]
    assert "the action space is Discrete" in onnx.load(str(tmp_path / "p.onnx")).doc_string


def test_the_function_warns_of_each_assumption(tmp_path):
    with pytest.warns(CheckpointWarning, match="assuming that") as warnings:
        baselines_ckpt.export(records.CARTPOLE, tmp_path / "p.onnx")
    assert len([warning for warning in warnings if warning.category is CheckpointWarning]) == 4


def test_the_signature_of_a_recurrent_image_policy(tmp_path):
    graph = onnx.load(baselines_ckpt.export(records.ours(RECORDS["cnn_lstm"]), tmp_path / "p.onnx")).graph
    state = ("FLOAT", "batch", 12)
    assert signature(graph.input) == {"obs": ("UINT8", "batch", 46, 53, 2), "state": state, "mask": ("FLOAT", "batch")}
    assert signature(graph.output) == {
        "action": ("INT64", "batch"),
        "logits": ("FLOAT", "batch", 4),
        "value": ("FLOAT", "batch"),
        "next_state": state,
    }


@pytest.mark.parametrize("destination", [None, "", "a\0.onnx"])
def test_what_is_no_path_is_refused(destination):
    with pytest.raises(CheckpointError, match="is not a path"):
        baselines_ckpt.export(records.CARTPOLE, destination)


def test_only_force_overwrites(tmp_path):
    destination = tmp_path / "p.onnx"
    destination.write_text("precious")
    with pytest.raises(CheckpointError, match="--force"):
        run(records.CARTPOLE, destination)
    with pytest.raises(CheckpointError, match="--obs-shape"):
        run(records.CARTPOLE, destination, "--force", "--obs-shape=5")
    assert destination.read_text() == "precious"
    run(records.CARTPOLE, destination, "--force")
    onnx.checker.check_model(str(destination))
    assert list(tmp_path.iterdir()) == [destination]


@pytest.mark.parametrize("typed", ["~/new folder/über [1].onnx", "~/POLICY.ONNX", "bare.onnx"])
def test_paths_as_people_type_them(typed, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    run(records.CARTPOLE, typed)
    onnx.checker.check_model((tmp_path / typed.replace("~/", "")).read_bytes())


@pytest.mark.parametrize(
    ("name", "message"),
    [("p.pt", ".onnx or .pt2"), ("p", ".onnx or .pt2"), ("dir.onnx", "dir.onnx"), ("f/p.onnx", "f")],
)
def test_bad_destination(name, message, tmp_path):
    (tmp_path / "dir.onnx").mkdir()
    (tmp_path / "f").touch()
    with pytest.raises(CheckpointError, match=message):
        run(records.CARTPOLE, tmp_path / name, "--force")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["dir.onnx", "f"]


@pytest.mark.parametrize(("library", "name"), [("onnx", "p.onnx"), ("torch", "p.pt2")])
def test_a_missing_library_names_its_extra(library, name, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(CheckpointError, match=re.escape(f"[{library}]")):
        run(records.CARTPOLE, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_stock_save_plays_cartpole_with_no_tensorflow(tmp_path):
    pytest.importorskip("gymnasium")
    pytest.importorskip("onnxruntime")
    export = python("-X", "importtime", "-m", "baselines_ckpt", "export", records.CARTPOLE, tmp_path / "p.onnx")
    play = python("-X", "importtime", ROOT / "examples" / "play_with_onnx.py", tmp_path / "p.onnx")
    assert int(play.stdout.split()[-1]) > 400
    imported = set(re.findall(r"\| +(\w+)$", export.stderr + play.stderr, re.MULTILINE))
    assert {"numpy", "onnxruntime"} <= imported
    assert not imported & {"tensorflow", "baselines", "torch"}
