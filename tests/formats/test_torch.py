""".pt files, against torch itself."""

import tracemalloc
import zipfile

import numpy as np
import pytest

from baselines_ckpt import Checkpoint, CheckpointError, read, write

from ..support import ROOT, assert_same

torch = pytest.importorskip("torch")

ARRAYS = {
    "layer.weight": np.arange(6, dtype="f4").reshape(2, 3).T,
    "layer.steps": np.array(7),
    "observation_filter/mean": np.array([0.5, np.nan, -0.0])[::-1],
    "mask": np.array([True, False]),
    "half": np.ones(2, "f2"),
    "empty": np.zeros((0, 3), "u1"),
}
METADATA = {"step": 7, "note": "żółw"}


@pytest.fixture
def ours(tmp_path):
    write(tmp_path / "policy.pt", Checkpoint(ARRAYS, METADATA))
    return tmp_path / "policy.pt"


def assert_is_the_sample(weights):
    assert_same(weights, ARRAYS)
    assert list(weights) == list(ARRAYS) and METADATA.items() <= weights.metadata.items()


def test_arrays_order_and_metadata_come_back(ours):
    assert_is_the_sample(read(ours))
    assert read(ours).format == "torch"


def test_a_save_of_the_first_release_still_opens():
    assert_is_the_sample(read(ROOT / "tests" / "data" / "version1" / "sample.pt"))


@pytest.mark.parametrize("mmap", [False, True])
def test_torch_sees_a_plain_state_dict(ours, mmap):
    assert_same(torch.load(ours, weights_only=True, mmap=mmap), ARRAYS)


def test_a_file_that_torch_edited_is_not_taken_for_damaged(ours):
    torch.save({**torch.load(ours, weights_only=True), "half": torch.zeros(1)}, ours)
    assert_same(read(ours), {**ARRAYS, "half": np.zeros(1, "f4")})


def test_read_only_reversed_and_big_endian_arrays_are_written_by_value(tmp_path):
    arrays = {"fixed": np.frombuffer(bytes(4), "u1"), "reversed": np.ones(1)[::-1], "big": np.arange(3, dtype=">f4")}
    assert_same(read(write(tmp_path / "a.pt", arrays)), {**arrays, "big": np.arange(3, dtype="f4")})


def test_no_flipped_bit_gives_other_weights_or_metadata(ours):
    data, refused = ours.read_bytes(), 0
    for position in range(len(data)):
        ours.write_bytes(data[:position] + bytes([data[position] ^ 1 << position % 8]) + data[position + 1 :])
        try:
            assert_is_the_sample(read(ours))
        except CheckpointError:
            refused += 1
    assert refused > len(data) - 32  # all but the checksum's own label


def test_a_file_that_is_cut_short_is_refused(ours):
    data = ours.read_bytes()
    for size in range(1, len(data) - 32, 37):
        ours.write_bytes(data[:size])
        with pytest.raises(CheckpointError, match=r"policy\.pt"):
            read(ours)


@pytest.mark.parametrize("name", ["state.pth", "ż" * 100 + ".pt", "model"])
@pytest.mark.parametrize("zipped", [True, False])
def test_torchs_own_files_are_known_by_content(tmp_path, zipped, name):
    state = torch.nn.BatchNorm1d(3).state_dict()
    torch.save(state, tmp_path / name, _use_new_zipfile_serialization=zipped)
    assert_same(read(tmp_path / name), state)


def test_a_training_checkpoint_is_flattened(tmp_path):
    layer = torch.nn.Linear(2, 1)
    optimizer = torch.optim.Adam(layer.parameters())
    layer(torch.ones(2)).backward()
    optimizer.step()
    torch.save({"epoch": 3, "model": layer.state_dict(), "optimizer": optimizer.state_dict()}, tmp_path / "a.pt")
    weights = read(tmp_path / "a.pt")
    assert list(weights)[:3] == ["model/weight", "model/bias", "optimizer/state/0/step"]
    assert {"epoch", "optimizer/param_groups/0/lr"} <= set(weights.left_out)


def endless():
    nest = {}
    nest["again"] = nest
    return nest


@pytest.mark.parametrize(
    "content, message",
    [
        (lambda: torch.nn.Linear(2, 2), r"torch\.nn\.modules\.linear\.Linear.*state_dict\(\)"),
        (lambda: {"w": torch.ones(2, dtype=torch.bfloat16)}, r"'w'.*BFloat16"),
        (lambda: {"w": torch.ones(2), "norm._extra_state": {"seen": 3}}, r"'norm\._extra_state/seen'"),
        (lambda: torch.ones(2), "no named tensors"),
        (lambda: {"a/b": torch.ones(1), "a": {"b": torch.ones(1)}}, "two tensors are named 'a/b'"),
        (endless, "deep"),
    ],
)
def test_what_is_no_state_dict_of_plain_tensors_is_refused_with_its_cause(tmp_path, content, message):
    torch.save(content(), tmp_path / "a.pt")
    with pytest.raises(CheckpointError, match=message):
        read(tmp_path / "a.pt")


def test_no_code_in_a_file_runs(tmp_path):
    class Opener:
        def __reduce__(self):
            return zipfile.ZipFile, (str(tmp_path / "made"), "w")

    torch.save({"w": Opener()}, tmp_path / "a.pt")
    with pytest.raises(CheckpointError, match="state_dict"):
        read(tmp_path / "a.pt")
    assert not (tmp_path / "made").exists()


def test_views_parameters_and_shared_storage_are_read_by_value(tmp_path):
    whole = torch.arange(24.0).reshape(4, 6)
    state = {"whole": torch.nn.Parameter(whole), "part": whole[1:, ::2].T, "repeated": torch.ones(1).expand(2, 3)}
    torch.save(state, tmp_path / "a.pt")
    assert_same(read(tmp_path / "a.pt"), {name: tensor.detach() for name, tensor in state.items()})


def test_a_file_takes_its_own_size_in_memory(tmp_path):
    path = write(tmp_path / "a.pt", {name: np.ones(2_000_000, "f4") for name in "abcd"})
    tracemalloc.start()
    weights = read(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert all(array.base is not None for array in weights.values()) and 32e6 < peak < 1.05 * 32e6


@pytest.mark.parametrize("zipped", [True, False])
def test_a_whole_module_inside_a_checkpoint_is_named(tmp_path, zipped):
    content = {"step": torch.ones(1), "model": torch.nn.Linear(1, 1)}
    torch.save(content, tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(CheckpointError, match=r"whole module .*Linear"):
        read(tmp_path / "a.pt")


def test_a_torch_that_is_too_old_is_named_where_it_is_needed(tmp_path, ours, monkeypatch):
    torch.save({"w": torch.ones(1)}, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    monkeypatch.setattr(torch, "__version__", "1.13.1+cpu")
    assert_is_the_sample(read(ours))
    with pytest.raises(CheckpointError, match=r"needs torch 2\.6 or newer, and this is 1\.13\.1"):
        read(tmp_path / "old.pt")
