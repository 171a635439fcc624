"""Against TensorFlow's own writer and reader."""

import os
import shutil
import struct
import sys

import numpy as np
import pytest
from hypothesis import given

from baselines_ckpt import CheckpointError, cli, read, write
from baselines_ckpt.formats.tf_checkpoint import state_file, table, wire

from ..support import assert_same, posix_names, python, tensorflow_reads
from .samples import DTYPES, SAMPLE, mappings, seeded

tf = pytest.importorskip("tensorflow").compat.v1
# TensorFlow 1.15 can neither save nor restore the wide unsigned types.
ITS_DTYPES = [dtype for dtype in DTYPES if not (tf.__version__.startswith("1.") and dtype in ("u4", "u8"))]


def tensorflow_writes(prefix, arrays):
    with tf.Graph().as_default(), tf.Session() as session:
        feeds = {tf.placeholder(array.dtype): array for array in arrays.values()}
        names = {"tensor_names": list(arrays), "shape_and_slices": [""] * len(arrays)}
        session.run(tf.raw_ops.SaveV2(prefix=str(prefix), tensors=list(feeds), **names), feeds)
    return prefix


def saver_writes(prefix, build, **options):
    with tf.Graph().as_default(), tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
        build()
        session.run(tf.global_variables_initializer())
        return tf.train.Saver(**options).save(session, str(prefix))


@seeded
@given(arrays=mappings(ITS_DTYPES))
def test_each_reads_what_the_other_writes(tmp_path_factory, arrays):
    prefix = tmp_path_factory.mktemp("m") / "m.ckpt"
    assert_same(read(tensorflow_writes(prefix, arrays)), arrays)
    assert_same(tensorflow_reads(write(prefix, arrays)), arrays)


def test_thousands_of_keys_in_several_blocks(tmp_path):
    random = np.random.RandomState(0)
    arrays = {f"scope/{random.bytes(60).hex()}": random.rand(random.randint(3)) for _ in range(3000)}
    assert_same(read(tensorflow_writes(tmp_path / "m", arrays)), arrays)
    assert (tmp_path / "m.index").stat().st_size > 256 << 10  # TensorFlow's block size


def test_a_converted_checkpoint_restores_from_its_meta_after_a_move(tmp_path):
    write(tmp_path / "here" / "m.ckpt", {**SAMPLE, "_odd name/": np.ones(1)})
    shutil.move(str(tmp_path / "here"), str(tmp_path / "there"))
    names = ["checkpoint", "m.ckpt.data-00000-of-00001", "m.ckpt.index", "m.ckpt.meta"]
    assert sorted(file.name for file in (tmp_path / "there").iterdir()) == names
    with tf.Graph().as_default(), tf.Session() as session:
        prefix = tf.train.latest_checkpoint(str(tmp_path / "there"))
        tf.train.import_meta_graph(prefix + ".meta").restore(session, prefix)
        found = session.run({variable.op.name: variable for variable in tf.global_variables()})
    assert_same(found, {**SAMPLE, "._odd_name_": np.ones(1)})


def two_devices():
    for device in range(2):
        with tf.device(f"/cpu:{device}"):
            tf.Variable(np.full(2, device, "f4"), name=f"v{device}")


def test_shards_are_read_and_then_replaced(tmp_path):
    prefix = saver_writes(tmp_path / "m.ckpt", two_devices, sharded=True)
    assert len(list(tmp_path.glob("*.data-*-of-00002"))) == 2
    assert_same(read(prefix), {"v0": np.zeros(2, "f4"), "v1": np.ones(2, "f4")})
    write(prefix, SAMPLE)
    assert [file.name for file in tmp_path.glob("*.data-*")] == ["m.ckpt.data-00000-of-00001"]


def test_the_graph_and_the_checkpoint_file_may_be_missing_but_no_other_file(tmp_path):
    prefix = saver_writes(tmp_path / "m", two_devices)
    for name in ("m.meta", "checkpoint"):
        (tmp_path / name).unlink()
    assert list(read(tmp_path)) == ["v0", "v1"]
    (tmp_path / "m.index").rename(tmp_path / "aside")
    with pytest.raises(CheckpointError, match=r"m\.index is missing"):
        read(prefix)
    (tmp_path / "aside").rename(tmp_path / "m.index")
    (tmp_path / "m.data-00000-of-00001").unlink()
    with pytest.raises(CheckpointError, match=r"m\.data-00000-of-00001: No such file"):
        read(prefix)


def test_an_object_checkpoint_lists_what_is_left_out(tmp_path):
    with tf.Graph().as_default(), tf.Session() as session:
        root = tf.train.Checkpoint(w=tf.Variable([1.0], use_resource=True))
        session.run(tf.global_variables_initializer())
        weights = read(root.write(str(tmp_path / "m"), session))
    assert_same(weights, {"w/.ATTRIBUTES/VARIABLE_VALUE": np.ones(1, "f4")})
    assert weights.left_out == ("_CHECKPOINTABLE_OBJECT_GRAPH",)


def test_bfloat16_is_refused_by_name(tmp_path):
    with pytest.raises(CheckpointError, match=r"'half'.*bfloat16"):
        read(saver_writes(tmp_path / "m", lambda: tf.Variable(tf.cast([1.0], tf.bfloat16), name="half")))


def partitioned():
    values = tf.constant_initializer(3)
    tf.get_variable("w", [4], initializer=values, partitioner=tf.fixed_size_partitioner(2))


@pytest.mark.parametrize("version, kind", [(1, "a V1 checkpoint"), (2, "partitioned variables")])
def test_rare_kinds_go_through_tensorflow(tmp_path, version, kind):
    (tmp_path / "plain").mkdir()
    saver_writes(tmp_path / "plain" / "m", partitioned, write_version=version)
    folder = shutil.move(str(tmp_path / "plain"), str(tmp_path / "run[1]"))
    for path in (folder, f"{folder}/m", f"{folder}/m.meta"):
        assert_same(read(path), {"w": np.full(4, 3, "f4")})
    script = "import sys; sys.modules['tensorflow'] = None; from baselines_ckpt.cli import main; sys.exit(main())"
    done = python("-c", script, "inspect", folder, check=False)
    assert done.returncode == 2 and f"{kind} needs tensorflow" in done.stderr and done.stderr.count("\n") == 1


def test_the_shards_of_a_v1_checkpoint_are_one_save(tmp_path, capsys):
    (tmp_path / "plain").mkdir()
    saver_writes(tmp_path / "plain" / "m", two_devices, write_version=1, sharded=True)
    folder = tmp_path / "run[1]"
    (tmp_path / "plain").rename(folder)
    whole = {"v0": np.zeros(2, "f4"), "v1": np.ones(2, "f4")}
    for name in ("", "checkpoint", "m", "m.meta", "m-00000-of-00002", "m-00001-of-00002"):
        assert_same(read(folder / name), whole)
    (folder / "checkpoint").unlink()
    assert_same(read(folder), whole)

    assert cli.main(["convert", "--recursive", str(folder), str(tmp_path / "out"), "--to", "joblib"]) == 0
    assert "1 converted, 0 already done, 0 without weights" in capsys.readouterr().out
    assert_same(read(tmp_path / "out"), whole)

    (folder / "m-00001-of-00002").unlink()
    with pytest.raises(CheckpointError, match="m-00001-of-00002: No such file"):
        read(folder / "m")


def test_snappy_blocks_go_through_tensorflow(tmp_path, monkeypatch):
    """TensorFlow no longer writes them, so each block of ours is wrapped as one Snappy literal."""
    plain = table._block

    def snappy(entries):
        content = plain(entries)[:-5]
        block = wire.varint(len(content)) + struct.pack("<BH", 61 << 2, len(content) - 1) + content + b"\1"
        return block + table.masked_crc(block)

    monkeypatch.setattr(table, "_block", snappy)
    assert_same(read(write(tmp_path / "m[1].ckpt", SAMPLE)), SAMPLE)
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(CheckpointError, match="Snappy blocks needs tensorflow"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["żółw", "it's", *posix_names('say "hi"', "back\\slash", "line\nbreak")])
def test_tensorflow_finds_any_name_in_the_checkpoint_file(tmp_path, name):
    first, second = write(tmp_path / "first.ckpt", SAMPLE), write(tmp_path / name, SAMPLE, "ckpt")
    state = tf.train.get_checkpoint_state(str(tmp_path))
    assert (state.model_checkpoint_path, list(state.all_model_checkpoint_paths)) == (second, [first, second])
    assert read(tmp_path).path == second


def test_a_save_that_is_named_checkpoint_is_not_replaced_by_the_list(tmp_path):
    write(tmp_path / "checkpoint", SAMPLE)
    with pytest.raises(CheckpointError, match="not TensorFlow's list"):
        write(tmp_path / "m.ckpt", SAMPLE)
    assert [file.name for file in tmp_path.iterdir()] == ["checkpoint"]
    assert_same(read(tmp_path / "checkpoint"), SAMPLE)


def test_a_checkpoint_manager_keeps_its_saves_and_their_times(tmp_path):
    with tf.Graph().as_default(), tf.Session() as session:
        root = tf.train.Checkpoint(w=tf.Variable([1.0], use_resource=True))
        session.run(tf.global_variables_initializer())
        theirs = tf.train.CheckpointManager(root, str(tmp_path), 5).save()
        before = tf.train.get_checkpoint_state(str(tmp_path))
        ours = write(tmp_path / "m.ckpt", SAMPLE)
        after = tf.train.get_checkpoint_state(str(tmp_path))
        assert tf.train.CheckpointManager(root, str(tmp_path), 5).checkpoints == [theirs, ours]
    assert after.all_model_checkpoint_timestamps[0] == before.all_model_checkpoint_timestamps[0]
    assert after.last_preserved_timestamp == before.last_preserved_timestamp


@pytest.mark.parametrize("sharded", [False, True])
def test_v1_saves_stay_in_the_checkpoint_file_while_they_exist(tmp_path, sharded):
    def listed():
        return [
            os.path.basename(path) for path in tf.train.get_checkpoint_state(str(tmp_path)).all_model_checkpoint_paths
        ]

    saver_writes(tmp_path / "old", two_devices, write_version=1, sharded=sharded)
    (old,) = listed()
    write(tmp_path / "new.ckpt", SAMPLE)
    assert listed() == [old, "new.ckpt"]

    for file in tmp_path.glob("old*"):
        file.unlink()
    write(tmp_path / "new.ckpt", SAMPLE)
    assert listed() == ["new.ckpt"]


def test_a_converted_meta_saves_and_restores_names_that_clash_with_its_own_nodes(tmp_path):
    names = ["w", "W", "w/Assign", "w/read", "save/Const", "a b", "a_b"]
    arrays = {name: np.full(2, number, "f4") for number, name in enumerate(names)}
    prefix = write(tmp_path / "m.ckpt", arrays)
    with tf.Graph().as_default(), tf.Session() as session:
        saver = tf.train.import_meta_graph(prefix + ".meta")
        saver.restore(session, prefix)
        assert [value[0] for value in session.run(tf.trainable_variables())] == list(range(len(names)))
        assert_same(tensorflow_reads(saver.save(session, str(tmp_path / "again"))), arrays)


def test_a_long_checkpoint_file_is_extended_and_now_and_then_cleared_of_deleted_saves(tmp_path):
    def add(number):
        (tmp_path / f"{number}.index").touch()
        state_file.add(str(tmp_path / str(number)))
        state = tf.train.get_checkpoint_state(str(tmp_path))
        assert state.model_checkpoint_path == str(tmp_path / str(number))
        return [int(os.path.basename(path)) for path in state.all_model_checkpoint_paths]

    for number in range(150):
        add(number)
    assert add(0) == [*range(1, 150), 0]
    (tmp_path / "0.index").unlink()
    for number in range(150, 200):
        add(number)
    assert add(200) == list(range(1, 201))
