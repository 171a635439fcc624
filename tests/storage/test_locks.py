"""No save waits for a writer that cannot finish, and no legal name is too long."""

import concurrent.futures
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

from baselines_ckpt import CheckpointError, read, write
from baselines_ckpt.storage import atomic, locks

from ..support import FORMATS, WINDOWS, environment, posix_only
from .test_atomic import assert_tidy, before_each_operation, each_format, generation, store

NOBODY = 65534


def take_without_waiting(path):
    with locks.held(path, wait=False):
        pass


def test_another_threads_lock_is_refused_and_leaves_no_file(tmp_path):
    path = str(tmp_path / "m")
    with concurrent.futures.ThreadPoolExecutor(1) as other:
        with locks.held(path, wait=False):
            for _ in range(2):  # the first refusal must leave the lock in place
                assert isinstance(other.submit(take_without_waiting, path).exception(), BlockingIOError)
        other.submit(take_without_waiting, path).result()
    assert os.listdir(tmp_path) == []


def test_the_lock_of_another_process_is_refused_and_ends_with_it(tmp_path):
    path = str(tmp_path / "m")
    script = """if True:
        import sys
        from baselines_ckpt.storage import locks
        with locks.held(sys.argv[1], wait=False):
            print(flush=True)
            input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], env=environment(), **pipes) as holder:
        assert holder.stdout.readline()
        with pytest.raises(BlockingIOError):
            take_without_waiting(path)
        holder.kill()
        holder.wait()
    take_without_waiting(path)
    assert os.listdir(tmp_path) == []


def test_a_save_outlasts_a_reader_that_has_the_file_open(tmp_path):
    store(tmp_path, "joblib", 1)
    with open(tmp_path / "m", "rb") as file:
        threading.Timer(0.2, file.close).start()
        store(tmp_path, "joblib", 2)
    assert generation(read(tmp_path / "m")) == 2


@posix_only
@each_format
def test_a_signal_handler_saves_after_the_save_that_it_interrupted(tmp_path, format):
    sent = []

    def handler(*_):
        store(tmp_path, format, 2)

    def interrupt(operation):
        if operation == "fsync" and not sent:
            sent.append(True)
            os.kill(os.getpid(), signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, handler)
    try:
        with before_each_operation(interrupt):
            store(tmp_path, format, 1)
        assert signal.getsignal(signal.SIGUSR1) is handler
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert generation(read(tmp_path / "m")) == 2
    assert_tidy(tmp_path, format)


def test_any_other_save_from_inside_a_save_is_refused_instead_of_waiting(tmp_path):
    with atomic.locked(str(tmp_path / "m")), pytest.raises(CheckpointError, match="inside another save"):
        store(tmp_path, "joblib", 1)


@posix_only
def test_a_child_forked_during_a_save_does_not_hold_the_lock(tmp_path):
    import fcntl

    reader, writer = os.pipe()
    with atomic.locked(str(tmp_path / "m")):
        waiting = open(tmp_path / ".m.lock", "rb")  # noqa: SIM115
        child = os.fork()
        if not child:
            os.read(reader, 1)
            os._exit(0)
    try:
        with waiting:
            fcntl.flock(waiting, fcntl.LOCK_EX | fcntl.LOCK_NB)
    finally:
        os.write(writer, b"x")
        assert os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(WINDOWS or os.geteuid() != 0, reason="only root can act as two users")
@pytest.mark.parametrize("folder_mode", [0o777, 0o1777])
@pytest.mark.parametrize("file_mode", [0o644, 0o600])
def test_the_leftovers_of_another_user_block_nothing(folder_mode, file_mode):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, folder_mode)
        for name in (".m.lock", ".m.partial"):
            Path(folder, name).touch()
            Path(folder, name).chmod(file_mode)
        os.seteuid(NOBODY)
        try:
            store(folder, "joblib", 1)
        finally:
            os.seteuid(0)
        assert generation(read(f"{folder}/m")) == 1
        assert set(os.listdir(folder)) <= {"m", ".m.lock", ".m.partial"}


@posix_only
@pytest.mark.parametrize("name", ["n" * 250, "n" * 255, "ż" * 127], ids=["250", "255", "two-byte letters"])
def test_the_longest_legal_names(tmp_path, name):
    for value in (1, 2):
        assert read(write(tmp_path / name, {"w": np.array(value)}))["w"] == value
    assert os.listdir(tmp_path) == [name]


@posix_only
@pytest.mark.parametrize("format", FORMATS)
def test_a_name_that_is_too_long_leaves_nothing(tmp_path, format):
    with pytest.raises(CheckpointError, match="shorter name"):
        write(tmp_path / ("n" * (240 if format == "ckpt" else 256)), {"w": np.ones(1)}, format)
    assert not os.listdir(tmp_path)
