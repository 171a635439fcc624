"""Saves in a bucket of a real S3 server."""

# ruff: noqa: F811

import itertools
import os
from pathlib import Path

import numpy as np
import pytest

from baselines_ckpt import CheckpointError, Snapshots, cli, convert, formats, read, save, write
from baselines_ckpt.errors import Unreachable

from ..buckets import bucket, s3  # noqa: F401
from ..formats.samples import SAMPLE, assert_is_the_sample
from ..support import FORMATS, ROOT, tensorflow_reads
from ..training.learners import Historian
from .test_atomic import generation, store


@pytest.mark.parametrize("format", ["joblib", "npz", "safetensors"])
def test_a_save_is_in_the_bucket_and_nowhere_else(s3, bucket, format):
    url = f"{bucket}/run [1]*/żółw.{format}"
    assert write(url, SAMPLE) == url
    assert os.listdir() == []
    for typed in (url, Path(url), f"{bucket}/run [1]*/żółw", f"{bucket}//run [1]*/./", f"{bucket}/run [1]*"):
        assert_is_the_sample(read(typed))
    (content,) = s3.objects(bucket).values()
    Path("download").write_bytes(content)
    assert_is_the_sample(read("download"))


def test_tensorflow_reads_a_checkpoint_that_was_overwritten_in_a_bucket(s3, bucket):
    pytest.importorskip("tensorflow")
    for number in (1, 2):
        store(bucket, "ckpt", number)
    objects = s3.objects(bucket)
    assert sorted(objects) == ["checkpoint", "m.ckpt.data-00000-of-00001", "m.ckpt.index", "m.ckpt.meta"]
    for name, content in objects.items():
        Path(name).write_bytes(content)
    assert generation(tensorflow_reads("./m.ckpt")) == generation(read(bucket)) == 2


@pytest.mark.parametrize("format", ["joblib", "ckpt"])
def test_a_connection_that_drops_at_any_change_leaves_a_whole_save(s3, bucket, format):
    target = formats.destination(f"{bucket}/m", format)
    seen = []
    for allowed in itertools.count():
        store(bucket, format, 1)
        changes = []

        def drops(method, path, changes=changes, allowed=allowed):
            if method in ("PUT", "DELETE"):
                changes.append(path)
            return len(changes) > allowed

        try:
            with s3.dropping(drops):
                store(bucket, format, 2)
            break
        except Unreachable:
            pass
        finally:
            seen.append(generation(formats.read_exactly(target.file)))
    assert seen == sorted(seen) and set(seen) == {1, 2}


def test_a_new_checkpoint_is_not_seen_before_its_data(s3, bucket):
    snapshots = Snapshots(bucket)
    with s3.dropping(lambda method, path: method == "PUT" and ".data-" in path), pytest.raises(Unreachable):
        formats.store(formats.Destination(f"{bucket}/snapshot-{1:012d}.ckpt", "ckpt"), SAMPLE, b"graph")
    assert snapshots.latest() is None


def test_snapshots_are_pruned_and_another_writers_are_seen_at_once(s3, bucket):
    s3.put(f"{bucket}/pool/", b"")  # as a web console makes a folder
    snapshots = Snapshots(f"{bucket}/pool", keep_last=1, keep_best=1)
    for step, score in enumerate([1, 9, 2, 3]):
        snapshots.add({"w": np.full(2, step)}, step, score)
    assert [snapshot.step for snapshot in snapshots] == [1, 3] and len(s3.objects(bucket)) == 3
    assert read(snapshots.best())["w"][0] == 1
    s3.put(f"{bucket}/pool/snapshot-{7:012d}.npz", b"")
    assert snapshots.latest().step == 7


def test_a_listing_goes_past_a_thousand_keys(bucket):
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.s3.models import s3_backends

    for step in range(1005):  # put there from inside the server, which is much faster
        s3_backends[DEFAULT_ACCOUNT_ID]["aws"].put_object(bucket[len("s3://") :], f"snapshot-{step:012d}.npz", b"")
    assert Snapshots(bucket).latest().step == 1004


def test_a_failure_is_never_taken_for_an_empty_folder(s3, bucket):
    assert Snapshots(f"{bucket}/new").latest() is None
    with pytest.raises(CheckpointError, match="there is no save at"):
        read(f"{bucket}/new/m")
    for action in (lambda url: Snapshots(url).latest(), read):
        with pytest.raises(Unreachable, match="no bucket s3://mistyped"):
            action("s3://mistyped/m")
        with s3.dropping(), pytest.raises(Unreachable, match="check the URL, the network"):
            action(f"{bucket}/m")
    with pytest.raises(Unreachable, match="bucket does not exist"):
        write("s3://mistyped/m", SAMPLE)


def test_a_model_that_cannot_be_sent_is_kept_here(s3, bucket):
    with s3.dropping(), pytest.raises(Unreachable, match="kept on this machine") as caught:
        save(Historian(1, False), f"{bucket}/m.npz")
    assert read(str(caught.value).rpartition(" as ")[2]).format == "npz"


def test_keys_in_the_url_are_refused_and_not_shown(bucket):
    with pytest.raises(CheckpointError, match="takes no keys in the URL") as caught:
        read(bucket.replace("://", "://dummy:hunter/2@") + "/m")
    assert "hunter" not in str(caught.value)


def test_the_commands_take_urls(s3, bucket, capsys):
    for file in (ROOT / "tests" / "data" / "version1").iterdir():
        if file.suffix != ".pt":
            s3.put(f"{bucket}/old/a/{file.name}", file.read_bytes())
    command = ["convert", "--recursive", f"{bucket}/old", f"{bucket}/new", "--to", "npz"]
    assert cli.main(command) == 0 and "4 converted, 0 already done" in capsys.readouterr().out
    assert cli.main(["convert", "--recursive", f"{bucket}/old", bucket, "--to", "npz"]) == 2
    for format in FORMATS:
        assert cli.main(["diff", f"{bucket}/old/a/sample.{format}", f"{bucket}/new/a/sample.{format}.npz"]) == 0
    with pytest.raises(CheckpointError, match="exists; add --force"):
        convert(f"{bucket}/old/a/sample.joblib", f"{bucket}/new/a/sample.npz")
    assert os.listdir() == []


def test_export_takes_urls(s3, bucket):
    onnx = pytest.importorskip("onnx")
    s3.put(f"{bucket}/m", (ROOT / "tests" / "data" / "export" / "cartpole.joblib").read_bytes())
    assert cli.main(["export", f"{bucket}/m", f"{bucket}/m.onnx"]) == 0
    onnx.checker.check_model(onnx.load_from_string(s3.objects(bucket)["m.onnx"]))
