"""Runs whose saves are in a bucket of a real S3 server."""

# ruff: noqa: F811

import contextlib
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from baselines_ckpt import CheckpointWarning, Snapshots, read
from baselines_ckpt.errors import Unreachable
from baselines_ckpt.storage import time_limit
from baselines_ckpt.training import writer

from ..buckets import bucket, s3  # noqa: F401
from ..support import environment, python
from .learners import Historian, history, send, train
from .test_attempt import killed, stopped
from .test_endings import until
from .test_mishaps import assert_nothing_is_lost, start, trained_saves

KILLS = int(os.environ.get("BASELINES_CKPT_TEST_KILLS", "1"))


def test_a_stopped_run_resumes_with_its_replay_buffer(s3, bucket):
    stopped(f"{bucket}/m", 4, 1, at=2, replays=True)
    learner = train(f"{bucket}/m", 4, 2, replays=True, resume=True)
    assert [row["update"] for row in learner.seen] == [1, 2, 3, 4]
    assert history(read(f"{bucket}/m")) == (1, 1, 2, 2)
    assert list(s3.objects(bucket)) == [".m.run.json", "m"] and os.listdir() == []


@pytest.mark.parametrize("failing", ["listing", "newest"])
def test_a_failure_to_list_or_read_is_no_reason_to_start_further_back(s3, bucket, failing):
    killed(f"{bucket}/m", 9, 1, at=3, save_every=1)
    before = s3.objects(bucket)

    def drops(method, path):
        return method == "GET" and (path.count("/") == 1 if failing == "listing" else f"{2:012d}" in path)

    with s3.dropping(drops), pytest.raises(Unreachable):
        train(f"{bucket}/m", 9, 2, save_every=1, resume=True)
    assert s3.objects(bucket) == before


def test_a_periodic_save_that_fails_warns_and_a_last_one_is_kept_here(s3, bucket):
    def drops(method, path):
        return method == "PUT" and (f"{2:012d}" in path or path.endswith("/m"))

    warns = pytest.warns(CheckpointWarning, match="goes on without a save at step 2")
    with s3.dropping(drops), warns, pytest.raises(Unreachable, match="kept on this machine") as caught:
        train(f"{bucket}/m", 4, save_every=1)
    assert [snapshot.step for snapshot in Snapshots(f"{bucket}/m.snapshots")] == [1, 3]
    assert history(read(str(caught.value).rpartition(" as ")[2])) == (1,) * 4


@pytest.mark.filterwarnings("ignore:.* is slow to answer")
def test_a_store_that_stops_answering_holds_neither_training_nor_the_weights(s3, bucket, monkeypatch):
    monkeypatch.setattr(writer, "_SECONDS_OF_PATIENCE", 0.1)
    monkeypatch.setenv(time_limit.VARIABLE, "600")  # so that nothing here comes of giving up
    learner, answering = Historian(1, False), threading.Event()

    def hang_from_the_second_update(method, path):
        if learner.updates >= 2:
            answering.wait()

    def stop():
        try:
            send(signal.SIGTERM)
            until(lambda: list(Path().glob("unsent-*/m")))
            assert history(read(*Path().glob("unsent-*/m"))) == (1,) * 20
        finally:
            answering.set()

    with s3.dropping(hang_from_the_second_update), pytest.raises(SystemExit, match="143"):
        train(f"{bucket}/m", 30, trouble=(stop, 20), learner=learner, save_every=2)
    assert history(read(f"{bucket}/m")) == (1,) * 21 and os.listdir() == []
    assert [snapshot.step for snapshot in Snapshots(f"{bucket}/m.snapshots")] == [2, 4]


@pytest.mark.filterwarnings("ignore")
def test_the_rule_holds_wherever_the_connection_drops(s3, bucket, tmp_path):
    """A new experiment sets aside the last save and the snapshots of an earlier one."""

    def saves_in(url):
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        for key, content in s3.objects(url).items():
            file = tmp_path / "copy" / key
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        return trained_saves(tmp_path / "copy")

    train(f"{bucket}/m", 4, save_every=2)
    before, objects = saves_in(bucket), s3.objects(bucket)
    events = [
        {"total": 6, "trouble": ("signal", 1), "snapshots": {}},
        {"total": 6, "trouble": ("kill", 3), "resume": True, "snapshots": {"save_every": 2, "keep_last": 1}},
    ]
    for allowed in itertools.count(1):
        url, changes = s3.new_bucket(), []
        for key, content in objects.items():
            s3.put(f"{url}/{key}", content)

        def drops(method, path, changes=changes, allowed=allowed):
            if method in ("PUT", "DELETE") and not path.endswith((".lock", ".run.json")):
                changes.append(path)
            return len(changes) > allowed

        with s3.dropping(drops):
            for number, event in enumerate(events, 2):
                start(f"{url}/m", number, event)
        assert_nothing_is_lost(before, saves_in(url), None, 3, events[1])
        if len(changes) <= allowed:
            break
    assert history(read(f"{url}/m.earlier-1")) == (1,) * 4
    assert [snapshot.step for snapshot in Snapshots(f"{url}/m.earlier-1.snapshots")] == [2, 4]
    assert history(read(Snapshots(f"{url}/m.snapshots").latest())) == (2, 3)


RANK = """
import os, sys
from mpi4py import MPI
import baselines_ckpt.run

open(f"{os.getpid()}.pid", "w").close()
baselines_ckpt.run.main(sys.argv[1:])
"""


@contextlib.contextmanager
def job(folder, *flags):
    """ppo2 on two ranks, in a new and empty folder. It is killed at the end of the block."""
    mpiexec = shutil.which("mpiexec", path=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))
    ppo2 = ["--alg=ppo2", "--env=CartPole-v1", "--nsteps=64", "--num_env=1", f"--log_path={folder}/logs"]
    folder.mkdir()
    with (folder / "output").open("w") as output:
        command = [mpiexec, "-n", "2", sys.executable, "-c", RANK, *ppo2, *flags]
        process = subprocess.Popen(
            command, env=environment(True), cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            for file in folder.glob("*.pid"):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(file.stem), signal.SIGKILL)
            process.kill()
            process.wait()
        shutil.rmtree(folder / "logs", ignore_errors=True)
        print((folder / "output").read_text()[-2000:])


@pytest.mark.master
def test_an_mpi_job_that_is_killed_goes_on_in_an_empty_folder(bucket, tmp_path):
    pytest.importorskip("mpi4py")
    flags = [f"--save_path={bucket}/m", "--save_format=ckpt", "--save_every=64", "--keep_last=1", "--keep_best=1"]
    snapshots, delays = Snapshots(f"{bucket}/m.snapshots"), random.Random(0)

    def reached():
        latest = snapshots.latest()
        return latest.step if latest else 0

    for kill in range(KILLS):
        step, deadline = reached(), time.monotonic() + 400
        with job(tmp_path / f"start{kill}", *flags, "--resume", "--num_timesteps=1e7") as process:
            while reached() <= step:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.5)
            time.sleep(delays.random())
        assert step == 0 or f"at step {step} " in Path(f"start{kill}/output").read_text()

    step = reached()
    with job(tmp_path / "last", *flags, "--resume", f"--num_timesteps={step + 128}") as process:
        assert process.wait(400) == 0
    output = Path("last/output").read_text()
    assert f"Resuming from {bucket}/m.snapshots/snapshot-{step:012d}" in output
    assert f"the logs start at step {step}" in output
    last = read(f"{bucket}/m")
    assert last.step == step + 128
    assert last["beta2_power"] == pytest.approx(0.999 ** (last.step // 4 + 1), rel=1e-3)  # Adam has lost no update

    done = python("-m", "baselines_ckpt", "evaluate", snapshots.best().path, "--episodes=2", "--json")
    assert snapshots.best().path in done.stdout
