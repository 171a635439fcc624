"""Saves that other libraries wrote, and files that are no saves."""

import gzip
import pickle
import types
from pathlib import Path

import cloudpickle
import joblib
import numpy as np
import pytest

from baselines_ckpt import Checkpoint, CheckpointError, read, write

from ..support import assert_same, posix_only, python
from .samples import SAMPLE, STOCK, dumped, stable_baselines_zip, zipped

LISTED = Checkpoint.unnamed(SAMPLE.values())


def opened(tmp_path, content):
    (tmp_path / "model.pkl").write_bytes(content)
    return read(tmp_path / "model.pkl")


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize("inner", ["joblib", "ckpt"])
def test_a_deepq_act_pickle(tmp_path, inner, protocol):
    if inner == "ckpt":
        pytest.importorskip("tensorflow")
        write(tmp_path / "inner" / "model.ckpt", SAMPLE)
        members = {"../" + file.name: file.read_bytes() for file in (tmp_path / "inner").iterdir()}
    else:
        members = {"model": dumped(lambda file: joblib.dump(STOCK, file))}
    weights = opened(tmp_path, cloudpickle.dumps((zipped(members), {"q_func": lambda: 0}), protocol))
    assert_same(weights, SAMPLE)
    assert weights.format == "deepq-act"


def test_a_her_policy(tmp_path):
    weights = opened(tmp_path, pickle.dumps(types.SimpleNamespace(tf=list(SAMPLE.values()), hidden=256)))
    assert_same(weights, LISTED)
    assert weights.format == "her"


@pytest.mark.parametrize("parameters, expected", [(STOCK, SAMPLE), (list(SAMPLE.values()), LISTED)])
def test_a_stable_baselines_pickle(tmp_path, parameters, expected):
    assert_same(opened(tmp_path, cloudpickle.dumps(({"policy": lambda: 0}, parameters))), expected)


def test_a_stable_baselines_zip(tmp_path):
    weights = opened(tmp_path, stable_baselines_zip(STOCK))
    assert_same(weights, SAMPLE)
    assert list(weights) == list(SAMPLE)


def test_entries_that_are_no_arrays_are_listed(tmp_path):
    assert opened(tmp_path, pickle.dumps({"w": np.ones(1), "note": "best"})).left_out == ("note",)


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "empty file"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS pointer"),
        ("Logging to żółw\r\n".encode(), "text file"),
        (b"<!DOCTYPE html>", "web page"),
        (b"\x00\x01\x02", "no format"),
        (gzip.compress(b"a,b\n"), "compressed file with no pickle"),
        (cloudpickle.dumps(lambda: 0), "make_model.pkl"),
        (pickle.dumps({}), "empty save"),
        (pickle.dumps({"lr": 0.1}), "no weights"),
        (pickle.dumps(Path("a")), "(Posix|Windows)Path"),
        (zipped({"notes.txt": "hi"}), "zip archive"),
        (zipped({"data": "", "policy.pth": ""}), "Stable-Baselines3"),
        (stable_baselines_zip(STOCK)[:-30], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_weights_is_named_for_what_it_is(tmp_path, content, message):
    with pytest.raises(CheckpointError, match=f"model.pkl: .*{message}"):
        opened(tmp_path, content)


class Writes:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize(
    "wrap",
    [
        lambda objects: pickle.dumps({"w": objects}),
        lambda objects: dumped(lambda file: joblib.dump([objects], file)),
        lambda objects: pickle.dumps((zipped({"model": pickle.dumps({"w": objects})}), {})),
        lambda objects: pickle.dumps(({"policy": None}, [objects])),
        lambda objects: pickle.dumps(types.SimpleNamespace(tf=[objects])),
        lambda objects: stable_baselines_zip({"w": objects}),
    ],
)
def test_objects_are_refused_wherever_they_hide(tmp_path, wrap):
    with pytest.raises(CheckpointError, match="object"):
        opened(tmp_path, wrap(np.array([Writes(tmp_path / "made")])))
    assert not (tmp_path / "made").exists()


@posix_only
def test_an_archive_past_the_limit_is_refused_under_a_memory_and_time_cap(tmp_path):
    large = zipped({"w.npy": bytes(300 << 20)})
    cases = [zipped({"parameters": large, "parameter_list": '["w"]'}), pickle.dumps((large, {}))]
    script = """if True:
        import resource, sys
        from baselines_ckpt.cli import main
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
        sys.exit(main())
    """
    for content in cases:
        (tmp_path / "m").write_bytes(content)
        done = python("-c", script, "inspect", tmp_path / "m", check=False, OPENBLAS_NUM_THREADS="1")
        assert done.returncode == 2 and "more than 256 MiB" in done.stderr
