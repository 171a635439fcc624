"""``python -m baselines_ckpt.run`` as a process: bad input, signals, kills and MPI."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, Snapshots, run

from .support import EDITIONS, assert_same, environment, python

pytest.importorskip("tensorflow")

RUN = ["-m", "baselines_ckpt.run"]
# An update is 32 steps of each env and 8 of Adam.
PPO2 = ["--alg=ppo2", "--env=CartPole-v1", "--nsteps=32", "--nminibatches=2", "--noptepochs=4", "--num_env=1"]


def refusal(done):
    """The one line of a refused run, apart from what TensorFlow prints when it is imported."""
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    assert "Training" not in done.stdout
    line = done.stderr.splitlines()[-1]
    assert line.startswith("error: "), done.stderr
    return line


@contextlib.contextmanager
def started(tmp_path, *command, master):
    with (tmp_path / "output").open("w") as output:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=environment(master),
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            # A shell starts background jobs, such as this test perhaps, deaf to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        print((tmp_path / "output").read_text()[-4000:])


def wait_for_snapshot(process, folder):
    deadline = time.monotonic() + 300
    while not (folder.exists() and len(Snapshots(folder))):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)


def wait_for_returns(process, output):
    deadline = time.monotonic() + 300
    while output.read_text().count("episode_rew=") < 4:
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.1)
    return [float(value) for value in re.findall(r"episode_rew=(.+)\n", output.read_text())]


def assert_whole_updates(weights, batch):
    updates, rest = divmod(weights.metadata["step"], batch)
    assert updates > 0 and rest == 0
    assert weights["beta2_power"] == pytest.approx(0.999 ** (8 * updates + 1), rel=3e-4)


@pytest.mark.parametrize("master", EDITIONS)
def test_help_shows_both_sets_of_flags(master):
    text = python(*RUN, "--help", master=master).stdout
    assert "--num_timesteps" in text and "--save_format" in text and "--resume" in text


def test_a_missing_save_is_one_line(tmp_path):
    assert "nowhere" in refusal(python(*RUN, *PPO2, "--load_path=nowhere", cwd=tmp_path, check=False))


@pytest.mark.parametrize(
    "flag, cause",
    [("--save_format=hdf5", "joblib"), ("--save_path=a file/m", "a file"), ("--resume", "--resume needs --save_path")],
)
def test_bad_flags_are_refused_before_training(tmp_path, monkeypatch, flag, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a file").touch()
    with pytest.raises(CheckpointError, match=cause):
        run.main([*PPO2, "--num_timesteps=1e9", flag])


@pytest.mark.parametrize("hidden, remedy", [("baselines", "--no-deps baselines==0.1.5"), ("tensorflow", "[baselines]")])
def test_a_missing_library_is_named(hidden, remedy):
    script = (
        f"import runpy, sys; sys.modules[{hidden!r}] = None; runpy.run_module('baselines_ckpt.run', None, '__main__')"
    )
    done = python("-c", script, check=False)
    assert remedy in refusal(done) and done.stderr.count("\n") == 1


@pytest.mark.master
def test_the_tf2_branch_is_named(tmp_path):
    from .support import CHECKOUT

    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", "origin/tf2", "baselines"], capture_output=True)
    if archive.returncode:
        pytest.skip("the checkout has no origin/tf2")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    assert "tf2 branch" in refusal(python(*RUN, cwd=tmp_path, check=False))


@pytest.mark.parametrize("master", EDITIONS)
def test_one_command_line_survives_ctrl_c_sigterm_and_a_kill(tmp_path, master):
    command = [*RUN, *PPO2, "--num_env=2", "--save_path=m", "--save_format=ckpt", "--save_every=128", "--resume"]
    folder, step = tmp_path / "m.snapshots", 0
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        with started(tmp_path, sys.executable, *command, "--num_timesteps=1e7", master=master) as process:
            wait_for_snapshot(process, folder)
            while Snapshots(folder).latest().step <= step:
                assert process.poll() is None
                time.sleep(0.05)
            os.killpg(process.pid, number)  # the envs' processes too, as a terminal or a scheduler does
            status = process.wait(120)
        newest = baselines_ckpt.read(Snapshots(folder).latest() if number == signal.SIGKILL else tmp_path / "m")
        assert status == (-number if number == signal.SIGKILL else 128 + number)
        assert "Traceback" not in (tmp_path / "output").read_text()
        assert_whole_updates(newest, 64)
        assert newest.metadata["step"] > step
        step = newest.metadata["step"]
    python(*command, f"--num_timesteps={step + 64}", master=master, cwd=tmp_path)
    assert_whole_updates(baselines_ckpt.read(tmp_path / "m"), 64)
    assert baselines_ckpt.read(tmp_path / "m").metadata["step"] == step + 64


@pytest.mark.master
def test_acktrs_threads_do_not_outlive_a_signal(tmp_path):
    flags = ["--alg=acktr", "--env=CartPole-v1", "--save_path=m", "--save_every=400", "--num_timesteps=1e7"]
    with started(tmp_path, sys.executable, *RUN, *flags, master=True) as process:
        wait_for_snapshot(process, tmp_path / "m.snapshots")
        process.terminate()
        assert process.wait(120) == 143
    assert baselines_ckpt.read(tmp_path / "m").metadata["step"] >= 400


@pytest.mark.parametrize("master", EDITIONS)
def test_play_after_training(tmp_path, master):
    # This env_type normalises the rewards. On the current stack pygame draws the env, and would swallow SIGTERM.
    flags = [*PPO2, "--env_type=mujoco", "--reward_scale=0.01", "--num_timesteps=32", "--save_path=m", "--play"]
    with started(tmp_path, sys.executable, "-u", *RUN, *flags, master=master) as process:
        returns = wait_for_returns(process, tmp_path / "output")
        process.terminate()
        assert process.wait(120) == 143
    assert all(value.is_integer() and value >= 8 for value in returns)  # CartPole pays 1 for each step
    assert baselines_ckpt.read(tmp_path / "m").metadata["step"] == 32


@pytest.mark.parametrize("master", EDITIONS)
def test_a_recurrent_policy_plays_without_a_display(tmp_path, monkeypatch, master):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    flags = ["--env=tests.envs:TinyImage-v0", "--network=cnn_lstm", "--num_env=2", "--num_timesteps=0", "--play"]
    with started(tmp_path, sys.executable, *RUN, *flags, master=master) as process:
        wait_for_returns(process, tmp_path / "output")
        os.killpg(process.pid, signal.SIGTERM)  # the envs' processes too
        assert process.wait(120) == 143
    if sys.platform == "linux":
        assert (tmp_path / "output").read_text().count("there is no display") == 1


RANK = """
import os, sys
from mpi4py import MPI
import baselines_ckpt.run

# Each rank has a folder of its own, as on machines that share no disk.
os.chdir(f"rank{MPI.COMM_WORLD.Get_rank()}")
with open("pid", "w") as file:
    file.write(str(os.getpid()))
baselines_ckpt.run.main(sys.argv[1:]).save("mine.safetensors", policy_only=True)
"""


@pytest.fixture
def mpiexec(tmp_path):
    pytest.importorskip("mpi4py")
    for rank in "01":
        (tmp_path / f"rank{rank}").mkdir()
    program = shutil.which("mpiexec", path=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))
    return [program, "-n", "2", sys.executable, "-c", RANK, *PPO2]


@pytest.mark.parametrize("master", EDITIONS)
def test_under_mpi_rank_0_saves_and_every_rank_resumes(tmp_path, mpiexec, master):
    command = [*mpiexec, "--save_path=m", "--save_every=64", "--resume"]
    with started(tmp_path, *command, "--num_timesteps=1e7", master=master) as process:
        wait_for_snapshot(process, tmp_path / "rank0" / "m.snapshots")
        os.kill(int((tmp_path / "rank1" / "pid").read_text()), signal.SIGTERM)
        assert process.wait(120) != 0
    assert os.listdir(tmp_path / "rank1") == ["pid"]
    saved = baselines_ckpt.read(tmp_path / "rank0" / "m")
    assert_whole_updates(saved, 32)

    with started(tmp_path, *command, f"--num_timesteps={saved.metadata['step']}", master=master) as process:
        assert process.wait(300) == 0
    assert sorted(os.listdir(tmp_path / "rank1")) == ["mine.safetensors", "pid"]
    for rank in "01":
        mine = baselines_ckpt.read(tmp_path / f"rank{rank}" / "mine.safetensors")
        assert_same(mine, {name: saved[name] for name in mine})


FORKING_SCRIPT = """
import sys
from baselines.common.mpi_fork import mpi_fork
from baselines.run import main

if mpi_fork(2) == "child":
    main(sys.argv[1:])
"""


@pytest.mark.master
def test_a_script_that_starts_its_own_ranks_is_stopped_and_resumed_under_exec(tmp_path, mpiexec, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(mpiexec[0]), prepend=os.pathsep)
    (tmp_path / "train.py").write_text(FORKING_SCRIPT)
    flags = ["--save_path=my model", "--save_every=64", "--keep_last=2", "--resume"]
    command = [sys.executable, "-m", "baselines_ckpt", "exec", *flags, "train.py", *PPO2]
    with started(tmp_path, *command, "--num_timesteps=1e7", master=True) as process:
        wait_for_snapshot(process, tmp_path / "my model.snapshots")
        process.terminate()
        assert process.wait(120) == -signal.SIGTERM
    stopped_at = baselines_ckpt.read(tmp_path / "my model").metadata["step"]

    with started(tmp_path, *command, f"--num_timesteps={stopped_at + 64}", master=True) as process:
        assert process.wait(300) == 0
    output = (tmp_path / "output").read_text()
    assert f"at step {stopped_at} of" in output and "nothing was saved" not in output
    saved = baselines_ckpt.read(tmp_path / "my model")
    assert saved.metadata["step"] == stopped_at + 64
    assert_whole_updates(saved, 32)


@pytest.mark.parametrize("master", EDITIONS)
def test_under_mpi_a_failure_ends_the_job(tmp_path, mpiexec, master):
    with started(tmp_path, *mpiexec, "--load_path=nowhere", master=master) as process:
        assert process.wait(300) != 0
    assert "nowhere" in (tmp_path / "output").read_text()


@pytest.mark.master
def test_under_mpi_a_failure_on_one_rank_ends_the_job(tmp_path, mpiexec):
    on_rank_1 = "--lr=lambda left: 1e-3 / (1 - MPI.COMM_WORLD.Get_rank())"
    with started(tmp_path, *mpiexec, on_rank_1, master=True) as process:
        assert process.wait(300) != 0
    assert "ZeroDivisionError" in (tmp_path / "output").read_text()
