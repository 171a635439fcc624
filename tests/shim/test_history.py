"""Old commits of Baselines, and forks of them, each in a process of its own."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, CheckpointWarning
from baselines_ckpt.compat.stack import LEGACY

from ..support import CHECKOUT, ROOT, python
from .models import new_graph, vec_env


def commit(name, folder):
    """The variables of a child that has this commit for its Baselines."""
    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", name, "baselines"], capture_output=True)
    if archive.returncode:
        pytest.skip("the clone is shallow")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)]), "BASELINES_CHECKOUT": ""}


def fork(folder, path, *edits):
    """Copy 0.1.5 into the folder, and make these replacements in one of its files."""
    shutil.copytree(installed(), str(folder / "baselines"))
    file = folder / "baselines" / path
    text = file.read_text(encoding="utf-8")
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    file.write_text(text, encoding="utf-8")


def installed():
    return next(str(path) for path in (Path(entry, "baselines") for entry in sys.path[::-1]) if path.is_dir())


@pytest.mark.master
@pytest.mark.parametrize(
    "name, algorithms",
    [
        ("b05be68", "a2c or ddpg or its_monitor"),  # November 2017: a vectorised env has only `step`, a wrapper `_step`
        ("8c2aea2", "ppo2 or deepq or trpo_mpi"),  # August 2018: networks have come, and deepq still uses a Saver
    ],
)
def test_old_commits_are_stopped_resumed_and_played(tmp_path, name, algorithms):
    pytest.importorskip("mpi4py")
    tests = ROOT / "tests" / "shim" / "test_every_algorithm.py"
    options = ["-p", "no:cacheprovider", f"--basetemp={tmp_path / 'work'}", "-k", algorithms]
    assert "3 passed" in python("-m", "pytest", tests, *options, cwd=ROOT, **commit(name, tmp_path)).stdout


@pytest.mark.master
@pytest.mark.skipif(LEGACY, reason="it imports a wrapper that the real gym 0.15.7 has lost")
def test_the_command_line_of_october_2018_resumes_and_returns_its_model(tmp_path):
    script = """if True:
        import baselines_ckpt
        from baselines_ckpt import run

        flags = ["--env=CartPole-v1", "--nsteps=16", "--save_path=m", "--resume"]
        for total in (32, 64):
            model = run.main([*flags, f"--num_timesteps={total}"])
        print("step", baselines_ckpt.read(model.save("again")).step)
    """
    pytest.importorskip("mpi4py")
    output = python("-c", script, cwd=tmp_path, **commit("28aca63", tmp_path)).stdout
    assert "at step 32 of 64" in output and output.endswith("step 64\n")


FORKED = """if True:
    import sys, baselines_ckpt
    from tests.shim.runs import start

    start("ppo2", "m", 60, int(sys.argv[1]), run={"total_timesteps": 60})
    saved = baselines_ckpt.read("m")
    print("saved:", saved.step, saved.metadata.get("untrained", False))
"""


def test_a_fork_with_another_loop_is_watched(tmp_path):
    fork(tmp_path, "ppo2/ppo2.py", ("runner.run()", "runner.collect()"), ("def run(", "def collect("))
    stopped = python("-c", FORKED, 25, cwd=tmp_path, check=False)
    assert "watched like a loop of the program's own, as baselines.ppo2.ppo2 has no Runner.run" in stopped.stderr
    assert 24 <= baselines_ckpt.read(tmp_path / "m").step <= 40
    assert python("-c", FORKED, 0, cwd=tmp_path).stdout.endswith("saved: 60 False\n")


def test_a_fork_whose_updates_are_not_seen_counts_as_trained(tmp_path):
    unhooked = "Runner.collect = Runner.run\n\ndef constfn("
    fork(tmp_path, "ppo2/ppo2.py", ("runner.run()", "(runner.collect or runner.run)()"), ("def constfn(", unhooked))
    done = python("-c", FORKED, 0, cwd=tmp_path)
    assert "the updates of this ppo2 were not seen" in done.stderr and done.stdout.endswith("saved: 60 False\n")


RESETS = """if True:
    import baselines_ckpt, numpy as np
    from baselines.common.vec_env.dummy_vec_env import DummyVecEnv
    from baselines_ckpt.compat import gym
    import tests.envs

    env, resets = gym.make("TinyBox-v0"), []
    stock = env.reset
    env.reset = lambda: resets.append(1) or stock()
    envs = DummyVecEnv([lambda: env])
    envs.reset()
    outcomes = [envs.step(np.zeros((1, 2))) for _ in range(30)]
    print(len(resets), outcomes[0][0].shape, sum(outcome[2][0] for outcome in outcomes))
"""


@pytest.mark.parametrize("resets_itself", [False, True])
def test_a_dummy_vec_env_is_reset_once_whoever_does_it(tmp_path, resets_itself):
    step = "self.envs[i].step(self.actions[i])\n"
    reset = "            obs_tuple = self.envs[i].reset() if self.buf_dones[i] else obs_tuple\n"
    fork(tmp_path, "common/vec_env/dummy_vec_env.py", (step, step + reset * resets_itself))
    assert python("-c", RESETS, cwd=tmp_path).stdout == "4 (1, 3) 3\n"


@pytest.mark.master
def test_a_script_for_the_old_api_is_told_which_baselines_to_use():
    from baselines import deepq
    from baselines.ppo2 import ppo2
    from baselines.trpo_mpi import trpo_mpi

    advice = "before August 2018.* 366f486 .*baselines==0.1.5"
    with pytest.raises(ImportError, match=advice):
        from baselines.ppo2 import policies  # noqa: F401
    with pytest.raises(ImportError, match=advice):
        importlib.import_module("baselines.deepq.simple")
    assert importlib.util.find_spec("baselines.deepq.simple") is None
    with pytest.raises(AttributeError, match=advice):
        deepq.models.mlp([64])

    env = vec_env("CartPole-v1")
    with pytest.raises(TypeError, match=advice):
        ppo2.learn(policy=object, env=env, total_timesteps=0)
    with pytest.raises(CheckpointError, match=advice):
        trpo_mpi.learn(env, object, max_timesteps=0)
    with new_graph(), pytest.warns(CheckpointWarning, match=advice):  # stock would drop the limit in silence
        deepq.learn(env, lambda observations: observations, total_timesteps=0, max_timesteps=10)
