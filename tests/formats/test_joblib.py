"""Our joblib files against joblib itself, and joblib's against us."""

import os
import pickletools
import subprocess

import joblib
import numpy as np
import pytest

from baselines_ckpt import Checkpoint, read, write

from ..support import assert_same
from .samples import SAMPLE

OLDEST = os.environ.get("OLDEST_PYTHON", "")
STOCK = {f"{name}:0": array for name, array in SAMPLE.items()}


@pytest.mark.parametrize(
    "suffix, start", [("", b"\x80\x04"), (".z", b"x"), (".gz", b"\x1f\x8b"), (".bz2", b"BZh"), (".xz", b"\xfd7z")]
)
def test_joblib_opens_ours_and_the_name_decides_compression_as_it_does_there(tmp_path, suffix, start):
    path = tmp_path / f"m{suffix}"
    write(path, SAMPLE)
    assert path.read_bytes().startswith(start)
    assert_same(joblib.load(str(path)), STOCK)
    assert_same(read(path), SAMPLE)


def test_unnamed_weights_are_a_list_of_writable_arrays(tmp_path):
    found = joblib.load(write(tmp_path / "m", Checkpoint.unnamed([np.ones(2), np.zeros(3)])))
    assert type(found) is list and [(array.shape, array.flags.writeable) for array in found] == [
        ((2,), True),
        ((3,), True),
    ]


def test_ours_name_only_what_every_numpy_has(tmp_path):
    write(tmp_path / "m", SAMPLE)
    opcodes = list(pickletools.genops((tmp_path / "m").read_bytes()))
    assert {name for opcode, name, _ in opcodes if "GLOBAL" in opcode.name} == {"numpy ndarray", "builtins bytearray"}
    assert max(opcode.proto for opcode, _, _ in opcodes) <= 4


@pytest.mark.skipif(not os.path.exists(OLDEST), reason="needs the tox environment named oldest")
def test_the_oldest_joblib_opens_ours(tmp_path):
    script = """if True:
        import sys, joblib, numpy
        assert (sys.version[:3], numpy.__version__[:4], joblib.__version__[:4]) == ("3.7", "1.18", "0.13")
        numpy.savez(sys.argv[2], **joblib.load(sys.argv[1]))
    """
    path = write(tmp_path / "m", SAMPLE)
    subprocess.run([OLDEST, "-I", "-c", script, path, str(tmp_path / "seen.npz")], check=True)
    with np.load(tmp_path / "seen.npz") as seen:
        assert_same(seen, STOCK)


@pytest.mark.parametrize("compress", [0, 3, ("gzip", 3), ("bz2", 3), ("xz", 3), ("lzma", 3), ("lz4", 3)])
def test_joblibs_dicts_and_lists_open(tmp_path, compress):
    joblib.dump(STOCK, str(tmp_path / "dict"), compress)
    joblib.dump(list(STOCK.values()), str(tmp_path / "list"), compress)
    assert_same(read(tmp_path / "dict"), SAMPLE)
    assert_same(read(tmp_path / "list"), Checkpoint.unnamed(SAMPLE.values()))
