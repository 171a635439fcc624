"""The old save or the new one loads whole, whatever happens to the writer."""

import builtins
import concurrent.futures
import contextlib
import errno
import importlib
import itertools
import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from baselines_ckpt import Checkpoint, CheckpointError, formats, read, write

from ..support import FORMATS, WINDOWS, environment, posix_only, python, tensorflow_reads

each_format = pytest.mark.parametrize("format", FORMATS)
LOCK = (importlib.import_module("msvcrt"), "locking") if WINDOWS else (importlib.import_module("fcntl"), "flock")
OPERATIONS = [(builtins, "open"), LOCK, *((os, name) for name in ("fsync", "replace", "link", "unlink"))]


def store(folder, format, generation, size=100):
    """As a live model saves, with a graph at hand, so that TensorFlow need not start."""
    weights = Checkpoint({name: np.full(size + generation % 3, generation) for name in "abc"})
    formats.store(formats.destination(os.path.join(folder, "m"), format), weights, b"graph %d" % generation)


def generation(weights):
    (only,) = np.unique(np.concatenate([weights[name] for name in "abc"]))
    return only


def assert_tidy(folder, format):
    members = ["checkpoint", "m.ckpt.data-00000-of-00001", "m.ckpt.index", "m.ckpt.meta"]
    assert sorted(os.listdir(folder)) == (members if format == "ckpt" else ["m"])


@contextlib.contextmanager
def before_each_operation(action):
    def intercepted(name, real):
        return lambda *arguments, **options: (action(name), real(*arguments, **options))[1]

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in OPERATIONS:
            patch.setattr(owner, name, intercepted(name, getattr(owner, name)))
        yield


def states_during(folder, format, number):
    """Copies of the folder as a kill before each file operation of a save would leave it."""
    copies = []

    def copy(_):
        copies.append(f"{folder}-{len(copies)}")
        subprocess.run(["cp", "-a", str(folder), copies[-1]], check=True)

    with before_each_operation(copy):
        store(folder, format, number)
    return copies


@posix_only
@each_format
def test_a_kill_at_any_operation_leaves_a_whole_save_that_the_next_tidies(tmp_path, format):
    store(tmp_path / "run", format, 1)
    seen = []
    for state in states_during(tmp_path / "run", format, 2):
        seen.append(generation(read(f"{state}/m")))
        store(state, format, 3)
        assert generation(read(state)) == 3
        assert_tidy(state, format)
    assert seen == sorted(seen) and set(seen) == {1, 2}


@posix_only
def test_tensorflow_too_finds_a_whole_checkpoint_even_after_two_kills(tmp_path):
    pytest.importorskip("tensorflow")
    store(tmp_path / "run", "ckpt", 1)
    states = states_during(tmp_path / "run", "ckpt", 2)
    for first in {tuple(sorted(os.listdir(state))): state for state in states}.values():
        before = generation(tensorflow_reads(f"{first}/m.ckpt"))
        for second in states_during(first, "ckpt", 3):
            assert generation(tensorflow_reads(f"{second}/m.ckpt")) in (before, 3)


@each_format
def test_a_failure_of_any_operation_leaves_a_whole_save(tmp_path, format):
    for failing in itertools.count():
        store(tmp_path, format, 1)
        assert_tidy(tmp_path, format)
        calls = itertools.count()

        def fail(_, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        try:
            with before_each_operation(fail):
                store(tmp_path, format, 2)
            allowed = {2}
        except CheckpointError as error:
            assert "No space left" in str(error)
            allowed = {1, 2}
        assert generation(read(tmp_path / "m")) in allowed
        if next(calls) <= failing:
            break
    assert failing > (5 if WINDOWS else 6)  # which syncs no folder


@each_format
def test_a_write_that_the_system_cuts_short_leaves_the_old_save(tmp_path, format):
    store(tmp_path, format, 1)
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(CheckpointError, match="File too large"):
            store(tmp_path, format, 2, size=100_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert generation(read(tmp_path)) == 1
    assert_tidy(tmp_path, format)


@posix_only
@each_format
def test_content_is_synced_before_each_rename_and_the_folder_after(tmp_path, format):
    store(tmp_path, format, 1)
    calls = []
    with before_each_operation(calls.append):
        store(tmp_path, format, 2)
    order = " ".join(call for call in calls if call in ("fsync", "replace"))
    assert order.count("fsync") >= 2 * order.count("replace") == 2 * order.count("replace fsync") > 0
    assert order.startswith("fsync")


WRITER = """if True:
    import itertools, sys
    from tests.storage.test_atomic import store
    for number in itertools.count(int(sys.argv[3]), 2):
        store(sys.argv[1], sys.argv[2], number, 20_000)
        print(flush=True)
"""


@each_format
def test_real_writers_that_race_and_are_killed_never_show_a_reader_a_mix(tmp_path, format):
    seen, pause = set(), random.Random(0)
    for _ in range(3):
        command = [sys.executable, "-c", WRITER, str(tmp_path), format]
        writers = [subprocess.Popen([*command, odd], stdout=subprocess.PIPE, env=environment()) for odd in "01"]
        try:
            for writer in writers * 3:
                assert writer.stdout.readline()
            seen.update(generation(read(tmp_path / "m")) for _ in range(60))
            time.sleep(pause.random() / 100)
        finally:
            for writer in writers:
                writer.kill()
                writer.communicate()
        assert [writer.returncode for writer in writers] == [1 if WINDOWS else -signal.SIGKILL] * 2
        seen.add(generation(read(tmp_path / "m")))
    assert len(seen) > 1


@each_format
def test_threads_take_turns(tmp_path, format):
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda number: store(tmp_path, format, number), range(20)))
    assert generation(read(tmp_path)) in range(20)
    assert_tidy(tmp_path, format)


def test_a_file_system_without_locks_or_links_still_saves(tmp_path):
    def unsupported(name):
        if name in ("flock", "locking", "link"):
            raise OSError(errno.ENOSYS, name)

    with before_each_operation(unsupported):
        for number in (1, 2):
            store(tmp_path, "ckpt", number)
    assert generation(read(tmp_path)) == 2
    assert_tidy(tmp_path, "ckpt")


@posix_only
def test_a_share_of_macos_without_locks_still_saves(tmp_path):
    """There, and not on Linux, the error for that has a number of its own."""
    script = """if True:
        import errno, fcntl, sys
        errno.ENOTSUP, errno.EOPNOTSUPP = 45, 102
        def refuse(file, operation):
            raise OSError(45, "Operation not supported")
        fcntl.flock = refuse
        from tests.storage.test_atomic import store
        store(sys.argv[1], "joblib", 1)
    """
    python("-c", script, tmp_path)
    assert generation(read(tmp_path / "m")) == 1


@posix_only
def test_a_link_is_followed_and_the_mode_kept_as_in_a_plain_write(tmp_path):
    store(tmp_path / "real", "joblib", 1)
    (tmp_path / "real" / "m").chmod(0o600)
    (tmp_path / "m").symlink_to("real/m")
    store(tmp_path, "joblib", 2)
    assert generation(read(tmp_path / "real" / "m")) == 2 and (tmp_path / "m").stat().st_mode & 0o777 == 0o600


@posix_only
def test_what_is_no_regular_file_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "m")
    with pytest.raises(CheckpointError, match="not a regular file"):
        write(tmp_path / "m", {"w": np.ones(1)})
    assert (tmp_path / "m").is_fifo()
