import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from baselines_ckpt import CheckpointError
from baselines_ckpt.training import replay

OBSERVATIONS = ("before", "after")


def transitions(count, size=12):
    """As deepq holds them on Atari: stacks of four frames, each of which is in two transitions."""
    frames = np.random.RandomState(0).randint(0, 256, (count + 4, size, size, 1), np.uint8)
    stacks = [np.concatenate(frames[start : start + 4], axis=-1) for start in range(count + 1)]
    return [
        {"before": stacks[n], "action": n % 3, "reward": np.float32([n]), "after": stacks[n + 1]} for n in range(count)
    ]


def nearly_following():
    """Each stack would be one frame on from the last, but for one value at the start or the end."""
    stacks = [row["before"] for row in transitions(5)]
    stacks[1][0, 0, 0] ^= 1
    stacks[3][-1, -1, 2] ^= 1
    return [{"before": stack, "after": stack} for stack in stacks]


def buffer_of(rows, observations=OBSERVATIONS):
    return replay.Buffer(lambda: rows, rows.append, [4], observations)


@pytest.mark.parametrize(
    "rows",
    [
        [],
        transitions(5000),
        transitions(9)[::-2] + transitions(9),
        nearly_following(),
        [{"before": n, "after": n + 1} for n in range(5)],
        [{"before": np.full((1, 3), n / 3), "after": np.full((1, 3), np.nan)} for n in range(5)],
    ],
    ids=["empty", "images", "episodes", "one pixel off", "discrete", "vectors"],
)
def test_rows_come_back_exactly(tmp_path, rows):
    replay.write(str(tmp_path / "r"), buffer_of(rows), "id", 7)
    again = []
    replay.read_into(str(tmp_path / "r"), buffer_of(again))
    assert replay.header_of(str(tmp_path / "r")) == {"version": 1, "run": "id", "step": 7, "layout": [4]}
    assert len(again) == len(rows)
    for row, other in zip(rows, again):
        for name in row:
            one, two = np.asarray(row[name]), np.asarray(other[name])
            assert (one.dtype, one.shape, one.tobytes()) == (two.dtype, two.shape, two.tobytes())


def test_frames_are_stored_once_and_memory_holds_no_second_copy(tmp_path):
    rows, path = transitions(4000, size=84), str(tmp_path / "r")
    in_memory = 4000 * 84 * 84 * 4
    tracemalloc.start()
    replay.write(path, buffer_of(rows), "id", 0)
    _, peak_of_writing = tracemalloc.get_traced_memory()
    replay.read_into(path, buffer_of([]))
    _, peak_of_reading = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert os.path.getsize(path) < 1.05 * in_memory / 4
    assert peak_of_writing < 0.2 * in_memory and peak_of_reading < 1.2 * in_memory


@pytest.mark.parametrize("keep", [-1, -12, -500])
def test_damage_is_found_and_only_sound_rows_are_added(tmp_path, keep):
    path, again = tmp_path / "r", []
    replay.write(str(path), buffer_of(transitions(5000)), "id", 0)
    whole = path.read_bytes()
    for content in (whole[:keep], whole[:keep] + bytes([whole[keep] ^ 1]) + whole[keep:][1:]):
        path.write_bytes(content)
        again.clear()
        with pytest.raises(CheckpointError, match="cannot read all"):
            replay.read_into(str(path), buffer_of(again))
        assert len(again) == (4096 if keep == -500 else 5000)


def test_objects_are_never_pickled(tmp_path):
    with pytest.raises(CheckpointError, match="other things than numbers"):
        replay.write(str(tmp_path / "r"), buffer_of([{"action": object()}], ()), "id", 0)
    assert not os.listdir(tmp_path)


def test_a_file_of_version_1_is_read():
    rows = []
    replay.read_into(str(Path(__file__).parents[1] / "data" / "logs" / "version1.replay"), buffer_of(rows))
    expected = transitions(3, size=2)
    assert len(rows) == 3
    assert all(np.array_equal(row[name], other[name]) for row, other in zip(rows, expected) for name in other)
