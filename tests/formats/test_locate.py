"""Paths as people type them."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from baselines_ckpt import CheckpointError, CheckpointWarning, read, write

from ..support import FORMATS, posix_names

pytest.importorskip("tensorflow")


def put(path, number, format=None):
    return write(path, {"n": np.array(number)}, format)


def number(path):
    return int(read(path)["n"])


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "typed",
    [
        "~/a/m",
        Path("a/m"),
        "m",
        "./m",
        "new/",
        ".",
        "~",
        "a b/c d",
        "żółw/模型",
        "run[1]/m",
        "2024",
        "-1",
        *posix_names('"it\'s"', "run[1]/m*"),
    ],
)
def test_a_save_loads_from_the_path_that_it_was_given(tmp_path, typed, format):
    written = put(typed, 1, format)
    assert number(typed) == number(written) == 1
    assert not (tmp_path / "~").exists()


@pytest.mark.parametrize(
    "typed", ["m", "m.ckpt", "m.ckpt.index", "m.ckpt.meta", "m.ckpt.data-00000-of-00001", "checkpoint", "", "."]
)
def test_every_name_of_a_checkpoint(typed):
    put("run/earlier", 0, "ckpt")
    put("run/m", 1, "ckpt")
    assert number(f"run/{typed}") == 1


@pytest.mark.parametrize("recorded", ["{}/run/b.ckpt", "../run/b.ckpt", "C:\\\\runs\\\\b.ckpt", "/gone/b.ckpt"])
def test_a_copied_folder_loads_its_own_files(tmp_path, recorded):
    put("run/a.ckpt", 0)
    put("run/b.ckpt", 1)
    shutil.copytree("run", "copy")
    put("run/b.ckpt", 2)
    Path("copy/checkpoint").write_bytes(
        f'\ufeffmodel_checkpoint_path: "{recorded.format(tmp_path)}"\rall_: ""\r\n'.encode()
    )
    assert number("copy") == number("copy/checkpoint") == 1


def test_other_saves_that_are_named_like_shards_stay_apart():
    for shard in range(2):
        put(f"m-0000{shard}-of-00002", shard)
    assert number("m-00001-of-00002") == 1
    with pytest.raises(CheckpointError, match="holds 2 saves"):
        read(".")
    with pytest.raises(CheckpointError, match="no save at"):
        read("m")


def test_a_copy_with_renamed_files_does_not_lead_back_to_the_original(tmp_path):
    put("run/m.ckpt", 0)
    put("copy/renamed.ckpt", 1)
    Path("copy/checkpoint").write_text(f'model_checkpoint_path: "{tmp_path}/run/m.ckpt"\n')
    assert number("copy") == 1


def test_a_folder_of_several_saves_lists_them():
    put("run/00001", 1)
    Path("run/log.txt").write_text("hello")
    assert number("run") == 1
    put("run/00002", 2)
    with pytest.raises(CheckpointError, match=r"2 saves; name one of them: run.00001, run.00002"):
        read("run")


def test_of_two_saves_with_one_name_the_exact_one_is_taken_and_that_is_said(caplog):
    put("m", 1)
    put("m", 2, "ckpt")
    os.utime("m", (0, 0))
    with pytest.warns(CheckpointWarning, match=r"took m; the checkpoint m\.ckpt also answers to m, and is newer"):
        assert number("m") == 1
    os.utime("m.ckpt.index", (0, 0))
    assert number("m") == 1 and "took m; the checkpoint m.ckpt" in caplog.text


@pytest.mark.filterwarnings("ignore:took")
def test_an_rllib_folder_is_an_exact_name():
    Path("run/policies/p0").mkdir(parents=True)
    Path("run/policies/p0/policy_state.pkl").write_bytes(pickle.dumps({"weights": {"n": np.array(1)}}))
    os.utime("run", (0, 0))
    put("run.safetensors", 2)
    assert number("run") == 1


def test_a_folder_that_was_saved_to_in_two_formats_gives_the_newer():
    os.utime(put("run/", 1, "ckpt") + ".index", (0, 0))
    put("run", 2)
    assert number("run") == 2


def test_a_missing_path_lists_the_saves_nearby():
    for name in ("alpha", "pong.ckpt"):
        put(f"run/{name}", 1)
    with pytest.raises(CheckpointError, match=r"no save at run/pnog; saves nearby: run.pong\.ckpt, run.alpha$"):
        read("run/pnog")


@pytest.mark.parametrize("path", ["", None, 2024, "a\0b", "x" * 5000])
def test_what_is_no_path_is_a_checkpoint_error(path):
    with pytest.raises(CheckpointError):
        read(path)
    with pytest.raises(CheckpointError):
        put(path, 1)
