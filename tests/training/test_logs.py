"""The logs over resumes, written by the logger and the Monitor of whichever Baselines is there, and read by it too."""

import contextlib
import errno
import json
import os
import random
import shutil
import signal
import sys
import threading
import tracemalloc
from pathlib import Path
from unittest import mock

import pytest

from baselines_ckpt import CheckpointError, CheckpointWarning
from baselines_ckpt.compat import gym
from baselines_ckpt.training import logs
from baselines_ckpt.training.logs import journal
from baselines_ckpt.training.logs.open_logs import OpenLogs

from .learners import send

pytestmark = pytest.mark.filterwarnings("error::baselines_ckpt.CheckpointWarning", "ignore:Pandas doesn't allow")
FROZEN = Path(__file__).parents[1] / "data" / "logs"


class OneStep(gym.Env):
    """An episode is one step, whose reward is the action."""

    observation_space = action_space = gym.spaces.Discrete(2)

    def reset(self):
        return 0

    def step(self, action):
        return 0, action, True, {}


class Job:
    """One start of a script. Each update logs its number as a row, as a message and as the return of an episode."""

    def __init__(self, folder, envs=1, formats=("csv", "log", "json")):
        from baselines import logger

        logger.configure(str(folder), list(formats))
        self.folder, self.logger, self.logs, self.envs = folder, logger.Logger.CURRENT, OpenLogs.current(), []
        self._files = [writer.file for writer in self.logger.output_formats]
        self.make_envs(envs)

    def make_envs(self, count):
        from baselines.bench import Monitor

        self.envs = [Monitor(OneStep(), str(self.folder / str(index))) for index in range(count)]
        self._files += [getattr(env, "results_writer", env).f for env in self.envs]

    def train(self, *updates, **columns):
        for update in updates:
            env = self.envs[update % len(self.envs)]
            env.reset()
            env.step(update)
            self.logger.log(f"update {update}")
            for name, value in {"step": update, **columns}.items():
                self.logger.logkv(name, value)
            self.logger.dumpkvs()

    def keep(self, run="run", mark=None):
        return json.loads(json.dumps(logs.keep(self.logs, run, mark or logs.mark(self.logs))))

    def restore(self, record, run="run"):
        logs.restore(self.logs, record, run, 0)

    def close(self):
        for file in self._files:
            file.close()


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Ends the job before, and starts one as a new process would."""
    from baselines import logger

    monkeypatch.setattr(logger.Logger, "CURRENT", logger.Logger.CURRENT)
    with contextlib.ExitStack() as running:

        def start(folder="logs", **options):
            running.close()
            monkeypatch.setattr(logs, "_openings_seen", set())
            return running.enter_context(contextlib.closing(Job(tmp_path / folder, **options)))

        yield start


def assert_logged(job, updates):
    from baselines import logger
    from baselines.bench import load_results

    updates, folder = list(updates), job.folder
    assert logger.read_csv(str(folder / "progress.csv"))["step"].tolist() == updates
    assert sorted(load_results(str(folder))["r"]) == updates
    lines = (folder / "log.txt").read_text().splitlines()
    assert [int(line.split()[1]) for line in lines if line.startswith("update")] == updates
    assert [json.loads(line)["step"] for line in (folder / "progress.json").read_text().splitlines()] == updates
    assert not any(b"\0" in file.read_bytes() for file in folder.glob("[!.]*.*"))


def size_of_copy(job):
    return sum(file.stat().st_size for file in (job.folder / ".logs-copy").iterdir())


@pytest.mark.parametrize("envs_at_the_end", [6, 2])
def test_episodes_are_there_once_however_late_the_envs_open(start, envs_at_the_end):
    job = start(envs=6)
    for first, envs in zip((0, 12, 24), (6, 6, envs_at_the_end)):
        job.train(*range(first, first + 12))
        record = job.keep()
        job.train(*range(100, 106))
        job = start(envs=1)
        job.restore(record)
        assert_logged(job, range(first + 12))
        job.make_envs(envs)
        assert_logged(job, range(first + 12))


def test_a_copied_folder_gets_only_its_own_past(start, tmp_path):
    job = start()
    job.train(1, 2)
    record = job.keep()
    shutil.copytree(tmp_path / "logs", tmp_path / "copy")
    job.train(3)
    later = job.keep()
    job = start("copy")
    job.restore(record)
    job.train(30)
    of_the_copy = job.keep()
    for folder, save, updates in [
        ("logs", later, [1, 2, 3]),
        ("new", of_the_copy, [1, 2, 30]),
        ("logs", record, [1, 2]),
    ]:
        job = start(folder)
        job.restore(save)
        assert_logged(job, updates)


def test_a_new_run_shows_no_episodes_of_the_run_before(start):
    job = start()
    job.train(1)
    record = job.keep()
    start().restore(record)
    job = start()
    job.train(2)
    job.keep("another")
    assert_logged(job, [2])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("one_path", [False, True])
def test_stages_end_as_one_curve_wherever_they_are_stopped(start, one_path, seed):
    chance, saves, new_envs = random.Random(seed), {}, seed % 2

    def script(job):
        for stage in range(3):
            run = "run" if one_path else f"run{stage}"
            if new_envs:
                job.make_envs(2)
            done, record = saves.get(run, (4 * stage, None))
            if record:
                job.restore(record, run)
            for update in range(done, 4 * stage + 4):
                job.train(update, **{f"of_stage{stage}": 1})
                if update % 4 == 3 or chance.random() < 0.5:
                    saves[run] = update + 1, job.keep(run)
                if chance.random() < 0.3:
                    return False
        return True

    for _ in range(2):  # the second finds every stage finished
        job = start(envs=2)
        while not script(job):
            job = start(envs=2)
        assert_logged(job, range(12))


def test_runs_that_take_turns_keep_each_others_rows(start):
    job, saves = start(), {}
    for update, run in enumerate("abab"):
        if run in saves:
            job.restore(saves[run], run)
        job.train(update)
        saves[run] = job.keep(run)
    assert_logged(job, range(4))


def test_a_save_records_the_logs_as_they_were_at_its_mark(start):
    from baselines import logger

    job, marks = start(), []
    for update in range(4):
        job.train(update, **{f"column{update}": "x"})
        marks.append(logs.mark(job.logs))
    records = {update: job.keep(mark=marks[update]) for update in (1, 2, 0, 3)}
    for update, record in records.items():
        job = start()
        job.restore(record)
        assert_logged(job, range(update + 1))
        table = logger.read_csv(str(job.folder / "progress.csv")).drop(columns="step")
        assert table.notna().values.tolist() == [[a == b for a in range(update + 1)] for b in range(update + 1)]


def test_another_thread_saves_while_the_table_gains_columns(start):
    job, records, done = start(), {}, threading.Event()
    job.train(0)
    marks = [logs.mark(job.logs)]

    def save():
        while not done.wait(0.001):
            update = len(marks) - 1
            records[update] = job.keep(mark=marks[update])

    thread = threading.Thread(target=save)
    thread.start()
    for update in range(1, 300):
        job.train(update, **{f"column{update // 3}": 1})
        marks.append(logs.mark(job.logs))
    done.set()
    thread.join()
    records[299] = job.keep()
    for update in list(records)[-3:]:
        job = start()
        job.restore(records[update])
        assert_logged(job, range(update + 1))


def test_a_handler_that_waits_for_a_save_does_not_hold_it_up_while_the_table_gains_a_column(start):
    class Interrupting:
        def __str__(self):
            send(signal.SIGTERM)
            return "1"

    def wait_for_a_save(number, frame):
        saving = threading.Thread(target=job.keep)
        saving.start()
        saving.join(60)
        assert not saving.is_alive()

    job = start(formats=["csv"])
    before = signal.signal(signal.SIGTERM, wait_for_a_save)
    try:
        job.train(1, new=Interrupting())
    finally:
        signal.signal(signal.SIGTERM, before)
    job = start()
    logs.restore_all(job.logs)
    columns, *rows = (job.folder / "progress.csv").read_text().splitlines()
    assert (sorted(columns.split(",")), rows) == (["new", "step"], ["1,1"])  # 0.1.5 takes their order from a set


@pytest.mark.parametrize("saves_at_once", [False, True])
@pytest.mark.parametrize("columns", [{}, {"new": 1}])
def test_a_second_job_that_empties_the_files_costs_nothing_that_was_copied(start, saves_at_once, columns):
    from baselines.bench import load_results

    job = start()
    job.train(*range(20))
    job.keep()
    Job(job.folder).close()
    if saves_at_once:
        job.keep()
    job.train(20)
    job.keep()
    job.train(21, **columns)
    record = job.keep()
    job = start()
    job.restore(record)
    assert_logged(job, range(22))
    assert load_results(str(job.folder))["r"].tolist() == list(range(22))


def test_a_save_costs_what_is_new_and_little_memory(start):
    job = start()
    for _ in range(300):
        job.logger.log("x" * 100_000)
    job.train(1)
    tracemalloc.start()
    job.keep()
    before = size_of_copy(job)
    job.train(2)
    record = job.keep()
    job = start()
    job.restore(record)
    job.train(3)
    job.keep()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size_of_copy(job) - before < 2000 and peak < 10e6
    assert_logged(job, [1, 2, 3])


def test_a_kill_during_a_save_leaves_the_save_before(start):
    job = start()
    job.train(1)
    record = job.keep()
    job.train(2)
    job.keep()
    (file,) = (job.folder / ".logs-copy").iterdir()
    whole = file.read_bytes()
    for extra in (0, 5, 20):
        file.write_bytes(whole[: record["point"][1] + extra])
        job = start()
        job.restore(record)
        assert_logged(job, [1])
        job = start()
        logs.restore_all(job.logs)
        assert_logged(job, [1])


def full_disk():
    return mock.patch.object(os, "fsync", side_effect=OSError(errno.ENOSPC, "No space left on device"))


@pytest.mark.parametrize("saved_before", [False, True])
def test_a_save_carries_the_logs_that_a_full_disk_refuses(start, saved_before):
    job = start()
    job.train(1)
    if saved_before:
        job.keep()
    job.train(2, new=1)
    with full_disk():
        carrying = job.keep()
    job.train(3)
    later = job.keep()
    assert carrying["carried"] and not later["carried"]
    for record, updates in [(later, [1, 2, 3]), (carrying, [1, 2])]:
        job = start()
        job.restore(record)
        job.train(4)
        record = job.keep()
        job = start()
        job.restore(record)
        assert_logged(job, [*updates, 4])


def test_a_save_carries_only_so_much_and_only_logs(start, monkeypatch):
    job = start()
    job.train(1)
    with pytest.raises(ValueError, match="names no log"):
        job.restore({**job.keep(), "carried": [[["../log.txt", "", "", 0, 0], "line\n"]]})
    job.train(2)
    monkeypatch.setattr(journal, "_MOST_CARRIED", 10)
    with full_disk(), pytest.raises(CheckpointError, match="carries only"):
        job.keep()


def test_a_copy_that_is_lost_or_damaged_or_newer_is_noticed(start):
    job = start()
    job.train(1)
    record = job.keep()
    with pytest.raises(ValueError, match="upgrade"):
        start().restore({**record, "version": journal.VERSION + 1})
    with pytest.raises(ValueError, match="names no copy"):
        start().restore({**record, "point": ["../log.txt", 1]})
    (file,) = (job.folder / ".logs-copy").iterdir()
    file.write_bytes(file.read_bytes().replace(b"update 1", b"update 2"))
    with pytest.raises(ValueError, match="checksum"):
        start().restore(record)
    file.unlink()
    with pytest.warns(CheckpointWarning, match="no longer in"):
        start().restore(record)


def test_another_ranks_log_comes_back_beside_its_new_one(start):
    job = start()
    (job.folder / "log-rank001.txt").write_text("first\n")
    record = job.keep()
    job = start()
    (job.folder / "log-rank001.txt").write_text("second\n")
    job.restore(record)
    job.keep()
    assert [file.read_text() for file in sorted(job.folder.glob("*rank001.txt"))] == ["first\n", "second\n"]


@pytest.mark.parametrize("version", [1, 2])
def test_frozen_copies_go_on(start, tmp_path, version):
    from baselines import logger
    from baselines.bench import load_results

    if version == 1:  # it holds one update more than the save records
        lines = {"progress.csv": 3, "log.txt": 3, "until-1.0.monitor.csv": 3, "0.monitor.csv": 3}
        record = {"folder": "logs", "lines": lines, "tensorboard_step": 3}
        (tmp_path / "logs").mkdir()
        shutil.copy(FROZEN / "version1.tar", tmp_path / "logs" / ".logs-at-last-save.tar")
    else:
        point = ["0" * 24, (FROZEN / "version2.journal").stat().st_size]
        record = {"version": 2, "folder": "logs", "point": point, "events": {}, "tensorboard_step": 3}
        (tmp_path / "logs" / ".logs-copy").mkdir(parents=True)
        shutil.copy(FROZEN / "version2.journal", tmp_path / "logs" / ".logs-copy" / point[0])
    for update in (3, 4):
        job = start()
        job.restore(record)
        job.train(update)
        record = job.keep()
    assert logger.read_csv(str(job.folder / "progress.csv"))["step"].tolist() == [1, 2, 3, 4]
    assert load_results(str(job.folder))["r"].tolist() == [1, 2, 3, 4]
    assert (job.folder / "log.txt").read_text().count("update") == 4


def test_logs_without_a_copy_go_on_whatever_their_line_ends(start):
    job = start()
    job.train(1, 2)
    job.close()
    for file in job.folder.iterdir() if sys.platform != "win32" else []:
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    logs.keep_if_uncopied(str(job.folder))
    job = start()
    logs.restore_all(job.logs)
    job.train(3, new=1)
    record = job.keep()
    job = start()
    job.restore(record)
    assert_logged(job, [1, 2, 3])
