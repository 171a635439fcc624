"""Two jobs on one path."""

import contextlib
import dataclasses
import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

from baselines_ckpt import CheckpointError, Run, read, run_status
from baselines_ckpt.training import lease
from baselines_ckpt.training.threads import repeating

from ..support import ROOT, environment
from .learners import history, train

HOLDER = """
import os, sys
from baselines_ckpt import Run
from baselines_ckpt.storage import locks
with {}(sys.argv[1]):
    print(os.getpid(), flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def in_a_hurry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lease, "_SECONDS_TO_DIE", 0)


@contextlib.contextmanager
def first_job(path, holding="Run"):
    command = [sys.executable, "-c", HOLDER.format(holding), path]
    with subprocess.Popen(command, env=environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process, int(process.stdout.readline())


def test_a_second_job_is_refused_by_any_name_of_the_path_until_the_first_is_dead(tmp_path):
    with first_job("runs/m") as (process, pid):
        for name in ("runs/m", "runs/m.ckpt", tmp_path / "runs" / ".." / "runs" / "m"):
            with pytest.raises(CheckpointError, match=f"process {pid} on {socket.gethostname()}"), Run(name):
                pass
        train("runs/m2", 1)
        process.kill()
    train("runs/m", 2)
    assert sorted(os.listdir("runs")) == [".m.run.json", ".m2.run.json", "m", "m2"]


def test_a_job_on_another_machine_is_refused_even_where_locks_do_not_reach(tmp_path):
    holder, beats = tmp_path / ".m.run.holder", iter(range(10**6))

    def beat():
        holder.write_text(f"node17 4242 {next(beats)}")

    beat()
    with repeating(beat, 0.05), pytest.raises(CheckpointError, match="process 4242 on node17"):
        train("m", 2)


def test_a_lock_that_has_outlived_its_machine_blocks_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "_SECONDS_OF_SILENCE", 0.3)
    (tmp_path / ".m.run.holder").write_text("node17 4242 7")
    with first_job("m.run", "locks.held"):
        train("m", 2)
    assert history(read("m")) == (1, 1)


@pytest.mark.parametrize("save_every", [None, 1])
def test_an_older_job_yields_to_a_later_one_and_keeps_its_weights_aside(tmp_path, save_every):
    file = run_status.path_of("m")

    def take_over():
        later = dataclasses.replace(run_status.read(file), job=2, host="node17", process=4242)
        run_status.write(file, later)

    with pytest.raises(CheckpointError, match=r"taken over .*process 4242 on node17.*kept on this machine"):
        train("m", 9, trouble=(take_over, 3), save_every=save_every)
    assert len(history(read(*tmp_path.glob("unsent-*/m")))) > 3 and not os.path.exists("m")
    assert all(read(snapshot).step <= 3 for snapshot in tmp_path.glob("m.snapshots/snapshot*"))
    assert (run_status.read(file).host, run_status.read(file).state) == ("node17", "running")


@pytest.mark.parametrize("content", ["", "[]", '{"version": 2}', '{"version": 1, "job": "many", "step": null}'])
def test_a_status_file_that_makes_no_sense_stops_no_run(tmp_path, content):
    (tmp_path / ".m.run.json").write_text(content)
    train("m", 2)
    assert run_status.read(".m.run.json").state == "finished"


def test_a_frozen_status_file_is_read_whole_and_its_jobs_are_counted_on():
    frozen = ROOT / "tests" / "data" / "logs" / "version1.run.json"
    assert json.loads(frozen.read_text()).items() <= {"version": 1, **vars(run_status.read(str(frozen)))}.items()
    shutil.copy(frozen, ".m.run.json")
    train("m", 2)
    assert run_status.read(".m.run.json").job == 4
