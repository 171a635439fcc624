"""Weights that exercise every corner of a format."""

import io
import json
import zipfile

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from baselines_ckpt import Checkpoint

from ..support import assert_same

METADATA = {"step": 7, "note": "żółw"}
SAMPLE = Checkpoint(
    {
        "pi/w": np.arange(6, dtype="f4").reshape(2, 3).T,
        "beta1_power": np.float32(0.9),
        "ob_rms/mean": np.array([0.5, np.nan, -0.0])[::-1],
        "mask": np.array([True, False, True]),
        "empty": np.zeros((0, 3), "u1"),
        "count": np.array(2**40 + 1),
    },
    METADATA,
)
STOCK = {f"{name}:0": array for name, array in SAMPLE.items()}
DTYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def mappings(dtypes=DTYPES):
    names = st.text("abc/_.ż \"'", min_size=1, max_size=12)
    shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3)
    return st.dictionaries(names, arrays.arrays(st.sampled_from(dtypes), shapes), min_size=1, max_size=6)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def dumped(dump, *arguments, **options):
    file = io.BytesIO()
    dump(file, *arguments, **options)
    return file.getvalue()


def stable_baselines_zip(arrays):
    return zipped({"data": "{}", "parameters": dumped(np.savez, **arrays), "parameter_list": json.dumps(list(arrays))})


def assert_is_the_sample(weights):
    assert_same(weights, SAMPLE)
    assert list(weights) == list(SAMPLE) and weights.metadata == METADATA
