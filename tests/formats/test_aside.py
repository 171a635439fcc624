import errno
import os

import pytest

from baselines_ckpt import CheckpointError, formats, read

from ..storage.test_atomic import before_each_operation, each_format, generation, store


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@each_format
@pytest.mark.parametrize("hard_links", [True, False])
def test_the_second_name_is_absent_or_whole_and_outlives_an_overwrite(tmp_path, format, hard_links):
    store(tmp_path, format, 1)
    target, before = formats.destination(tmp_path / "m", format), contents(tmp_path)
    kept = formats.Destination(str(tmp_path / "kept"), format)
    sightings = []

    def look(operation):
        if operation == "link" and not hard_links:
            raise OSError(errno.EPERM, operation)
        if operation != "open" and os.path.exists(kept.file):
            sightings.append(generation(read(kept.path)))

    with before_each_operation(look):
        assert formats.set_aside(target, kept.path) == kept.path
    assert set(sightings) == {1} and before.items() <= contents(tmp_path).items()
    store(tmp_path, format, 2)
    assert (generation(read(kept.path)), generation(read(target.path))) == (1, 2)


@each_format
def test_a_damaged_save_is_kept_and_nothing_is_replaced(tmp_path, format):
    store(tmp_path, format, 1)
    target = formats.destination(tmp_path / "m", format)
    with open(target.file, "wb") as file:
        file.write(b"damaged")
    kept = formats.Destination(formats.set_aside(target, str(tmp_path / "kept")), format)
    assert contents(tmp_path)[os.path.basename(kept.file)] == b"damaged"
    store(tmp_path, format, 2)
    before = contents(tmp_path)
    with pytest.raises(CheckpointError, match="exists"):
        formats.set_aside(target, kept.path)
    assert contents(tmp_path) == before
