"""Ray's own objects in place of a path."""

import dataclasses

import pytest

from baselines_ckpt import CheckpointError, read, write

from ..formats.samples import SAMPLE, assert_is_the_sample

air = pytest.importorskip("ray.air")
tune = pytest.importorskip("ray.tune")
Checkpoint = getattr(tune, "Checkpoint", None) or air.Checkpoint


def result_with(checkpoint):
    fields = {field.name: None for field in dataclasses.fields(air.Result)}
    return air.Result(**{**fields, "checkpoint": checkpoint})


def test_a_checkpoint_and_a_result_stand_for_their_folder(tmp_path):
    write(tmp_path, SAMPLE)
    checkpoint = Checkpoint.from_directory(str(tmp_path))
    assert_is_the_sample(read(checkpoint))
    assert_is_the_sample(read(result_with(checkpoint)))
    with pytest.raises(CheckpointError, match="has no checkpoint"):
        read(result_with(None))


@pytest.mark.skipif(not hasattr(tune, "Checkpoint"), reason="an old Ray's checkpoint has no file system")
def test_a_checkpoint_on_another_file_system_is_read_from_there():
    import fsspec
    from pyarrow import fs

    write("memory://trial/checkpoint/", SAMPLE)
    system = fs.PyFileSystem(fs.FSSpecHandler(fsspec.filesystem("memory")))
    assert_is_the_sample(read(Checkpoint("/trial/checkpoint", system)))
