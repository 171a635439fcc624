"""The JSON record that every save carries."""

import json

import numpy as np
import pytest

from baselines_ckpt import Checkpoint, CheckpointError, read, write
from baselines_ckpt.formats.parts import record

WEIGHTS = {"w": np.ones(2)}
SOUND = {"version": 1, "writer": "someone", "metadata": {"step": 3}}
each_format = pytest.mark.parametrize("format", ["joblib", "npz", "safetensors"])


def written_with(content, path, format, monkeypatch):
    """A save whose checksum is right, so that only the check of its record can refuse it."""
    monkeypatch.setattr(record, "encode", lambda weights: json.dumps(content).encode())
    return write(path, WEIGHTS, format)


@each_format
@pytest.mark.parametrize(
    "field, values",
    [
        ("version", [None, "1", True, 1.0, 0, -1, [1]]),
        ("writer", [None, 7, ["someone"], "x" * 1001]),
        ("metadata", [None, [], "step", 3]),
    ],
)
def test_a_malformed_field_is_damage_and_is_named(tmp_path, monkeypatch, format, field, values):
    without = {name: value for name, value in SOUND.items() if name != field}
    for content in [without, *({**SOUND, field: value} for value in values)]:
        with pytest.raises(CheckpointError, match=f"is damaged .*its record.* {field}"):
            read(written_with(content, tmp_path / "m", format, monkeypatch))


@pytest.mark.parametrize("content", [[SOUND], "text", 1, None])
def test_a_record_that_is_no_object_is_damage(tmp_path, monkeypatch, content):
    with pytest.raises(CheckpointError, match="is damaged"):
        read(written_with(content, tmp_path / "m", "joblib", monkeypatch))


@each_format
def test_an_unknown_field_is_passed_over(tmp_path, monkeypatch, format):
    weights = read(written_with({**SOUND, "later": 1}, tmp_path / "m", format, monkeypatch))
    assert (weights.writer, weights.step) == ("someone", 3)


def nested(depth):
    value = 0
    for level in range(depth - 2):
        value = [value] if level % 2 else {"in": value}
    return {"in": value}


@each_format
def test_metadata_at_the_depth_limit_comes_back_and_deeper_is_refused(tmp_path, format):
    path = write(tmp_path / "m", Checkpoint(WEIGHTS, nested(200)), format)
    for depth in (201, 100_000):
        with pytest.raises(CheckpointError, match=r"more than 200 deep|metadata cannot be saved"):
            write(path, Checkpoint(WEIGHTS, nested(depth)), format)
    assert read(path).metadata == nested(200)
