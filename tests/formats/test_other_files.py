"""What lies around real saves: large archives, macOS's twins, Git LFS pointers and a run's own files."""

import bz2
import gzip
import lzma
import os
import pickle
import tarfile
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

from baselines_ckpt import CheckpointError, CheckpointWarning, cli, read, write
from baselines_ckpt.errors import NoWeights
from baselines_ckpt.formats import tf_checkpoint
from baselines_ckpt.storage import files

from ..support import assert_same
from .samples import SAMPLE, STOCK, stable_baselines_zip, zipped

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
TWIN = b"\0\5\x16\7\0\2\0\0Mac OS X" + bytes(100)
LARGE = 40 << 20


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)


def put_checkpoint(prefix):
    tf_checkpoint.write(prefix, SAMPLE, b"", True)  # with its .meta given, this needs no TensorFlow


def converted(capsys):
    cli.main(["convert", "--recursive", "run", "out", "--to", "npz"])
    return capsys.readouterr().out.splitlines()[-1]


@pytest.mark.parametrize(
    "start, message",
    [
        (lambda: tarfile.TarInfo("video").tobuf(), "archive"),
        (lambda: gzip.compress(b"a,b\n"), "no pickle"),
        (lambda: bz2.compress(os.urandom(2000).hex().encode()), "no pickle"),
        (lambda: lzma.compress(b"a,b\n"), "no pickle"),
        (lambda: b"\0\0\0 ftypisom", "video"),
        *[
            (lambda name=name: zipped({name: "", "video.mp4": bytes(LARGE)}, zipfile.ZIP_STORED), "zip archive")
            for name in ("notes.txt", "frames.npy", "policy.pth", "parameters")
        ],
    ],
)
def test_a_large_file_of_another_kind_is_not_read(start, message):
    put("large", start())
    os.truncate("large", max(LARGE, os.path.getsize("large")))
    tracemalloc.start()
    try:
        with pytest.raises(NoWeights, match=message):
            read("large")
        assert tracemalloc.get_traced_memory()[1] < LARGE / 2
    finally:
        tracemalloc.stop()


def test_a_large_pickle_is_read_into_memory_only_if_it_is_a_save(monkeypatch):
    monkeypatch.setattr("baselines_ckpt.formats.pickles.weights._LARGE", LARGE)
    frames = np.ones(LARGE, np.uint8)
    put("buffer.pkl", pickle.dumps([(frames, 0, 1.0)], 4))
    tracemalloc.start()
    try:
        with pytest.raises(NoWeights, match="other things than arrays"):
            read("buffer.pkl")
        assert tracemalloc.get_traced_memory()[1] < LARGE / 2
    finally:
        tracemalloc.stop()
    put("save.pkl", pickle.dumps({"w": frames}, 4))
    weights = read("save.pkl")
    put("save.pkl", b"")  # in place, as stock Baselines overwrites
    assert weights["w"].all()


def test_a_zip_of_very_many_files_is_not_called_damaged():
    for count in (10, 200):
        put("frames.zip", zipped({f"{number:060000}": "" for number in range(count)}))
        with pytest.raises(NoWeights, match="zip archive"):
            read("frames.zip")


def test_a_zip_is_told_at_a_url_too():
    memory = pytest.importorskip("fsspec").filesystem("memory")
    memory.pipe({"/zips/m.zip": stable_baselines_zip(STOCK), "/zips/videos.zip": zipped({"a.mp4": "frames"})})
    try:
        assert_same(read("memory://zips"), SAMPLE)
    finally:
        memory.rm("/zips", recursive=True)


def test_archives_beside_a_save_are_not_taken_for_saves():
    write("run/00001", SAMPLE)
    put("run/videos.zip", zipped({"a.mp4": "frames"}))
    put("run/monitor.csv.gz", gzip.compress(b"r,l,t\n"))
    assert_same(read("run"), SAMPLE)


def test_a_file_that_is_too_large_for_memory_stops_no_other(capsys, monkeypatch):
    write("run/a", SAMPLE)
    write("run/b", SAMPLE)
    stock = files.read
    monkeypatch.setattr(files, "read", lambda path: bytearray(1 << 62) if path.endswith("a") else stock(path))
    assert converted(capsys) == "1 converted, 0 already done, 0 without weights, 1 failed"


def test_twins_and_the_files_of_a_run_go_unmentioned(capsys):
    put_checkpoint("run/m")
    os.remove("run/checkpoint")
    for name in os.listdir("run"):
        put(f"run/._{name}", TWIN)
        put(f"run/__MACOSX/._{name}", TWIN)
    for name in (".m.run.json", ".m.run.lock", ".m.run.holder", ".DS_Store", ".other.partial"):
        put(f"run/{name}", pickle.dumps(STOCK))
    assert_same(read("run"), SAMPLE)
    assert converted(capsys) == "1 converted, 0 already done, 0 without weights, 0 failed"


def test_a_save_that_is_only_named_like_a_twin_is_found():
    write("run/._m", {"._w": np.ones(1)}, "npz")
    assert list(read("run")) == ["._w"]


def test_a_zip_that_finder_has_packed_again():
    put("stock.zip", stable_baselines_zip(STOCK))
    members = {"m/": "", "m/.DS_Store": "x"}
    with zipfile.ZipFile("stock.zip") as stock:
        for name in stock.namelist():
            members.update({f"m/{name}": stock.read(name), f"__MACOSX/m/._{name}": TWIN})
    put("m.zip", zipped(members))
    assert_same(read("m.zip"), SAMPLE)


def test_a_twin_in_an_npz_is_no_array():
    np.savez("m.npz", w=np.ones(1))
    with zipfile.ZipFile("m.npz", "a") as archive:
        archive.writestr("__MACOSX/._w.npy", TWIN)
    assert list(read("m.npz")) == ["w"]


@pytest.mark.parametrize("member", [".index", ".data-00000-of-00001"])
def test_a_pointer_in_a_checkpoint_is_named(member):
    put_checkpoint("run/m")
    put(f"run/m{member}", POINTER)
    with pytest.raises(CheckpointError, match="git lfs pull") as refusal:
        read("run")
    assert "damaged" not in str(refusal.value)


@pytest.mark.parametrize(
    "names",
    [
        ["m.zip"],
        ["00001", "00002"],
        ["checkpoint-1", "checkpoint-1.tune_metadata"],
        ["policies/p/policy_state.pkl"],
        ["learner_group/learner/rl_module/p/module_state.msgpack"],
        ["m-00000-of-00002", "m-00001-of-00002"],
    ],
)
def test_a_folder_of_pointers_is_named(names):
    for name in names:
        put(f"run/{name}", POINTER)
    with pytest.raises(CheckpointError, match="git lfs pull"):
        read("run")


def test_a_pointer_beside_a_save_is_mentioned_if_it_may_be_a_save_too(capsys):
    write("run/00001", SAMPLE)
    put("run/video.mp4", POINTER)
    assert converted(capsys) == "1 converted, 0 already done, 1 without weights, 0 failed"
    put("run/00002", POINTER)
    with pytest.warns(CheckpointWarning, match=r"pointers run.00002;"):
        assert_same(read("run"), SAMPLE)


@pytest.mark.parametrize("settings", [[], ["params.pkl"], ["params.pkl", "config.pkl"]])
@pytest.mark.parametrize("save", ["checkpoints/00001", "seed0/checkpoints/00001"])
def test_saves_further_down_are_named(settings, save):
    write(f"run/{save}", SAMPLE)
    for name in settings:
        put(f"run/{name}", pickle.dumps({"lr": "slow"}))
    with pytest.raises(CheckpointError, match=r"further down.*checkpoints.00001"):
        read("run")


def test_a_flat_vector_is_not_said_to_hold_no_weights():
    put("flat.pkl", pickle.dumps(np.ones(5000)))
    with pytest.raises(CheckpointError, match="flat vector of 5,000 numbers"):
        read("flat.pkl")
