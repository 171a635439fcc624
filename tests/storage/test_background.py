"""Saves that go on while their caller does. A test holds one up by taking its path's lock, as another writer would."""

# ruff: noqa: F811

import concurrent.futures
import os
import signal
import threading
import tracemalloc

import numpy as np
import pytest

from baselines_ckpt import Checkpoint, CheckpointError, CheckpointWarning, Snapshots, read, save, write
from baselines_ckpt.storage import atomic, background

from ..buckets import bucket, s3  # noqa: F401
from ..formats.samples import SAMPLE, assert_is_the_sample
from ..support import posix_only, python
from ..training.learners import Historian, history, train


@pytest.fixture
def path(tmp_path):
    yield str(tmp_path / "m")
    background.wait_for_all()


@pytest.fixture
def elsewhere():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        yield pool.submit


def is_held(future):
    return not concurrent.futures.wait([future], timeout=0.2).done


def weights(value, size=4):
    return {"w": np.full(size, value, "f4")}


@pytest.mark.parametrize("format", ["joblib", "npz", "safetensors"])
def test_the_future_gives_the_path_of_the_same_save(path, format):
    assert write(path, SAMPLE, format, background=True).result() == path
    assert_is_the_sample(read(path))


def test_the_save_is_of_the_moment_of_the_call(path, tmp_path, monkeypatch):
    mine, model = Checkpoint(weights(1), {"returns": [1]}), Historian(1, False)
    model.update(7)
    monkeypatch.chdir(tmp_path)
    with atomic.locked(path):
        first = write("m", mine, background=True)
        second = save(model, "model", metadata=mine.metadata, background=True)
        mine["w"][:] = 2
        mine.metadata["returns"].append(2)
        model.update(8)
        monkeypatch.chdir(tmp_path.parent)
        assert not first.cancel() and not second.done()
    assert (first.result(), second.result()) == ("m", "model")
    assert read(path) == weights(1) and history(read(tmp_path / "model")) == (7,)
    assert read(path).metadata == read(tmp_path / "model").metadata == {"returns": [1]}


def test_a_torch_module_is_copied_at_the_call(path):
    module = pytest.importorskip("torch").nn.Linear(2, 2)
    module.bias.data.fill_(1)
    with atomic.locked(path):
        save(module, path, "npz", background=True)
        module.bias.data.fill_(2)
    assert read(path)["bias"].tolist() == [1, 1]


@pytest.mark.master
def test_a_baselines_model_saves_in_the_background(path):
    pytest.importorskip("tensorflow")
    from ..shim.models import learn, new_graph, variables
    from ..support import assert_same, tensorflow_reads

    with new_graph() as session:
        model = learn("ppo2")
        before = variables(session)
        with atomic.locked(path + ".ckpt.index"):
            future = model.save(path, format="ckpt", background=True)
            model.load({name: np.ones_like(array) for name, array in before.items()})
        assert_same(tensorflow_reads(future.result()), before)


def test_saves_land_in_order_and_a_third_waits_before_it_copies(path, elsewhere):
    sources = [weights(value, 1 << 20) for value in range(4)]
    size = sources[0]["w"].nbytes
    tracemalloc.start()
    with atomic.locked(path):
        write(path, sources[0], "safetensors", background=True)
        write(path, sources[1], "safetensors", background=True)
        third = elsewhere(write, path, sources[2], "safetensors", background=True)
        assert is_held(third)
    third.result()
    write(path, sources[3], "safetensors")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    background.wait_for_all()
    assert read(path) == sources[3] and peak < 2.5 * size


def test_a_load_waits_for_its_own_path_only(path, tmp_path, elsewhere):
    write(path, weights(1))
    other = write(tmp_path / "other", weights(3))
    with atomic.locked(path):
        write(path, weights(2), background=True)
        assert elsewhere(read, other).result(60) == weights(3)
        loading = elsewhere(read, path)
        assert is_held(loading)
    assert loading.result() == weights(2)


def test_pruning_follows_the_write_and_a_listing_waits(path):
    snapshots = Snapshots(path, keep_last=1)
    first = snapshots.add(weights(1), 1)
    with atomic.locked(os.path.join(path, "snapshots")):
        future = snapshots.add(weights(2), 2, 0.5, background=True)
        assert is_held(future) and os.path.exists(first)
    assert list(snapshots) == [future.result()] and read(future.result()).score == 0.5


def test_a_failure_is_logged_and_spoils_no_later_save(path, caplog):
    write(path, weights(1))
    failing = write(path + "/below", weights(2), background=True)
    assert write(path, weights(3), background=True).result() == path
    assert "background save to" in caplog.text and "below" in caplog.text
    assert isinstance(failing.exception(), CheckpointError)


def test_a_callback_can_load_and_save(path):
    with atomic.locked(path):
        future = write(path, weights(1), background=True)
        future.add_done_callback(lambda done: write(path + "2", read(done.result()), background=True))
        write(path + "3", weights(3), background=True)
    assert read(path + "2") == weights(1)


SLOW_SAVE = """
import atexit, multiprocessing, os, signal, sys, time
import baselines_ckpt
from baselines_ckpt.storage import atomic

path, ending = sys.argv[1:]
commit = atomic.commit
atomic.commit = lambda *arguments: (time.sleep(0.5), commit(*arguments))
if ending == "child":
    baselines_ckpt.write(path, {"w": [0]}, background=True).result()
    options = {"background": True}
    multiprocessing.get_context("fork").Process(None, baselines_ckpt.write, None, (path, {"w": [3]}), options).start()
    sys.exit()
baselines_ckpt.write(path, {"w": [1]}, background=True)
if ending == "signal":
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(600)
if ending == "atexit":
    atexit.register(baselines_ckpt.write, path, {"w": [2]}, background=True)
"""


@pytest.mark.parametrize(
    "ending, status, value",
    [
        ("exit", 0, 1),
        pytest.param("signal", -signal.SIGTERM, 1, marks=posix_only),
        ("atexit", 0, 2),
        pytest.param("child", 0, 3, marks=posix_only),
    ],
)
def test_the_end_of_the_process_waits(path, ending, status, value):
    assert python("-c", SLOW_SAVE, path, ending, check=False).returncode == status
    assert read(path)["w"] == [value]


def test_the_end_of_the_process_waits_for_an_upload(bucket):
    python("-c", SLOW_SAVE, f"{bucket}/m", "exit")
    assert read(f"{bucket}/m")["w"] == [1]


def test_a_run_trains_on_and_names_only_a_snapshot_that_has_landed(path, monkeypatch):
    write_file, diverged = atomic.write, threading.Event()

    def full_at_step_4(file, *arguments):
        if f"{4:012d}" in file:
            assert diverged.wait(60)
            raise CheckpointError("the disk is full")
        write_file(file, *arguments)

    def update(learner, start, stock=Historian.update):
        stock(learner, start)
        if learner.updates == 6:
            diverged.set()

    monkeypatch.setattr(atomic, "write", full_at_step_4)
    monkeypatch.setattr(Historian, "update", update)
    warns = pytest.warns(CheckpointWarning, match="without a save at step 4: the disk is full")
    with warns, pytest.raises(CheckpointError, match=r"last good save is .*snapshot-0+2_"):
        train(path, 10, trouble=("nan", 5), save_every=2, keep_last=1)
    assert [snapshot.step for snapshot in Snapshots(path + ".snapshots")] == [2]
