"""Baselines without mpi4py."""

import pytest

from ..support import python

pytestmark = pytest.mark.master

SCRIPT = """
import importlib, sys
sys.modules["mpi4py"] = None
from baselines_ckpt import CheckpointError, run

for module in ["her.her", "ppo1.pposgd_simple", "gail.trpo_mpi"]:
    try:
        importlib.import_module("baselines." + module)
    except ImportError as error:
        print("refused:", error)
try:
    run.main(["--alg=her", "--env=CartPole-v1"])
except CheckpointError as error:
    print("refused:", error)

small = ["--nb_epoch_cycles=2", "--nb_rollout_steps=10", "--batch_size=8", "--nb_train_steps=2"]
run.main(["--alg=ddpg", "--env=tests.envs:TinyBox-v0", "--num_timesteps=20", "--save_path=m", *small])
"""


def test_the_extra_is_named_by_those_that_need_it_and_ddpg_does_not(tmp_path):
    output = python("-c", SCRIPT, master=True, cwd=tmp_path).stdout
    refusals = [line for line in output.splitlines() if line.startswith("refused:")]
    assert [line.split()[1] for line in refusals] == ["her", "ppo1", "gail", "her"]
    assert all("baselines_ckpt[mpi]" in line for line in refusals)
    assert (tmp_path / "m").exists()
