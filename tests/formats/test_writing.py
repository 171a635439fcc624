"""What holds for every format that we write without torch."""

import shutil
import warnings

import numpy as np
import pytest
from hypothesis import given

from baselines_ckpt import Checkpoint, CheckpointError, CheckpointWarning, configure, read, write
from baselines_ckpt.formats.parts import record

from ..support import FORMATS, ROOT, assert_same
from .samples import DTYPES, SAMPLE, assert_is_the_sample, mappings, seeded

pytest.importorskip("tensorflow")
each_format = pytest.mark.parametrize("format", FORMATS)


@each_format
def test_arrays_order_and_metadata_come_back(tmp_path, format):
    weights = read(write(tmp_path / "m", SAMPLE, format))
    assert_is_the_sample(weights)
    assert weights.format == format and weights.writer.startswith("baselines_ckpt")
    assert all(array.flags.writeable and array.flags.aligned for array in weights.values())


@each_format
def test_saves_of_record_version_1_still_open(format):
    assert_is_the_sample(read(ROOT / "tests" / "data" / "version1" / f"sample.{format}"))


@each_format
@seeded
@given(arrays=mappings(DTYPES[:-1]))
def test_any_arrays_come_back(tmp_path_factory, format, arrays):
    weights = read(write(tmp_path_factory.mktemp("m") / "m", arrays, format))
    assert_same(weights, arrays)


@each_format
def test_a_long_list_keeps_its_order_and_stays_a_list(tmp_path, format):
    weights = read(write(tmp_path / "m", Checkpoint.unnamed(np.arange(12, dtype="f4")), format))
    assert not weights.named and [int(array) for array in weights.values()] == list(range(12))


@each_format
def test_big_endian_arrays_are_written_by_value(tmp_path, format):
    assert_same(read(write(tmp_path / "m", {"w": np.arange(3, dtype=">f4")}, format)), {"w": np.arange(3, dtype="f4")})


@pytest.mark.parametrize(
    "name", ["m.joblib", "m.joblib.gz", "m.safetensors", "m.ckpt.index", "m.ckpt.data-00000-of-00001"]
)
def test_no_flipped_bit_gives_other_weights(tmp_path, name):
    path, file = write(tmp_path / name, SAMPLE), tmp_path / name
    data, refused = file.read_bytes(), 0
    with file.open("r+b", buffering=0) as handle:
        for bit in range(8 * len(data)):
            handle.seek(0)
            handle.write(data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]))
            try:
                assert_same(read(path), SAMPLE)
            except CheckpointError:
                refused += 1
    assert refused >= 8 * sum(array.nbytes for array in SAMPLE.values())


@pytest.mark.parametrize("name", ["m.joblib", "m.safetensors", "m.ckpt.index", "m.ckpt.data-00000-of-00001"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    path = write(tmp_path / name, {"w": np.ones(16, "f4")})
    data = (tmp_path / name).read_bytes()
    for size in range(len(data)):
        (tmp_path / name).write_bytes(data[:size])
        with pytest.raises(CheckpointError, match=r"cannot read .*m\.") as caught:
            read(path)
        assert "\n" not in str(caught.value)


@each_format
def test_a_save_from_a_later_release_says_to_upgrade(tmp_path, format, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(record, "VERSION", record.VERSION + 1)
        path = write(tmp_path / "m", SAMPLE, format)
    with pytest.raises(CheckpointError, match="upgrade"):
        read(path)


@each_format
def test_the_format_is_told_from_content(tmp_path, format):
    write(tmp_path / "from" / f"m.{format}", SAMPLE)
    for file in (tmp_path / "from").glob("m.*"):
        shutil.copy(str(file), str(tmp_path / file.name.replace(f"m.{format}", "other.pt")))
    assert read(tmp_path / "other.pt").format == format


@pytest.mark.parametrize(
    "argument, configured, variable, name, expected, written",
    [
        (None, None, "", "m", "joblib", "m"),
        (None, None, "", "m.ckpt", "ckpt", "m.ckpt"),
        (None, None, "", "M.SAFETENSORS", "safetensors", "M.SAFETENSORS"),
        (None, None, "ckpt", "m.safetensors", "ckpt", "m.safetensors.ckpt"),
        (None, "safetensors", "ckpt", "m", "safetensors", "m"),
        ("joblib", "safetensors", "ckpt", "m.ckpt", "joblib", "m.ckpt"),
        ("CKPT", None, "", "m.ckpt.meta", "ckpt", "m.ckpt"),
    ],
)
def test_what_chooses_the_format(tmp_path, monkeypatch, argument, configured, variable, name, expected, written):
    monkeypatch.setenv("BASELINES_CKPT_SAVE_FORMAT", variable)
    configure(save_format=configured)
    try:
        path = write(tmp_path / name, SAMPLE, argument)
    finally:
        configure()
    assert (path, read(path).format) == (str(tmp_path / written), expected)


@pytest.mark.parametrize(
    "weights, format, message",
    [
        ({}, None, "no weights"),
        ([np.ones(1)], None, "mapping"),
        (SAMPLE, "hdf5", "unknown format 'hdf5'; choose from joblib, ckpt"),
        (Checkpoint(SAMPLE, {"when": object()}), None, "use JSON values"),
        ({"w": np.ones(1, "c16")}, "safetensors", "cannot hold 'w'"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, weights, format, message):
    with pytest.raises(CheckpointError, match=message):
        write(tmp_path / "m", weights, format)
    assert not list(tmp_path.iterdir())


def test_a_configured_format_warns_when_it_overrules_the_suffix(tmp_path, monkeypatch):
    monkeypatch.setenv("BASELINES_CKPT_SAVE_FORMAT", "npz")
    with pytest.warns(CheckpointWarning, match="named like a safetensors file, but the save format is npz"):
        assert read(write(tmp_path / "m.safetensors", SAMPLE)).format == "npz"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        write(tmp_path / "m.npz", SAMPLE)
        write(tmp_path / "m", SAMPLE)
        write(tmp_path / "m.safetensors", SAMPLE, "joblib")  # the call has named both
