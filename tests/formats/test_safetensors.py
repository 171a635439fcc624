"""Against the safetensors library."""

import json
import struct

import numpy as np
import pytest
from hypothesis import given
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from baselines_ckpt import CheckpointError, read, write

from ..support import assert_same
from .samples import DTYPES, SAMPLE, mappings, seeded


@seeded
@given(arrays=mappings(DTYPES[:-2]))
def test_each_reads_what_the_other_writes(tmp_path_factory, arrays):
    path = str(tmp_path_factory.mktemp("m") / "m.safetensors")
    assert_same(load_file(write(path, arrays)), arrays)
    save_file(arrays, path)
    assert_same(read(path), arrays)


def test_a_file_that_the_library_edited_is_not_taken_for_damaged(tmp_path):
    path = write(tmp_path / "m.safetensors", SAMPLE)
    with safe_open(path, "np") as file:
        metadata = file.metadata()
    save_file({"w": np.ones(2)}, path, metadata)
    assert_same(read(path), {"w": np.ones(2)})


@pytest.mark.parametrize(
    "entry, message",
    [
        ({"dtype": "BF16"}, "'w' is 'BF16'"),
        ({"data_offsets": [0, 1 << 50]}, "cut short"),
        ({"data_offsets": [4, 8], "shape": [1]}, "gaps"),
        ({"shape": [1 << 40]}, "damaged"),
        ({"shape": [-1]}, "damaged"),
        ({"shape": None}, "damaged"),
    ],
)
def test_a_header_is_checked_against_the_file(tmp_path, entry, message):
    header = json.dumps({"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8], **entry}}).encode()
    (tmp_path / "m").write_bytes(struct.pack("<Q", len(header)) + header + bytes(8))
    with pytest.raises(CheckpointError, match=message):
        read(tmp_path / "m")
