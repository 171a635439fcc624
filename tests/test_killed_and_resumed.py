"""One whole training that needs neither POSIX nor a clone of Baselines, and so also runs on Windows."""

import subprocess
import sys

import pytest

from baselines_ckpt import Snapshots, read

from .support import assert_same, environment, python, tensorflow_reads

pytest.importorskip("tensorflow")

COMMAND = ["-m", "baselines_ckpt.run", "--env=tests.envs:TinyBox-v0", "--nsteps=20", "--nminibatches=2"]
COMMAND += ["--save_path=m.ckpt", "--save_every=40", "--resume"]


def test_ppo2_goes_on_from_where_it_was_killed(tmp_path):
    def snapshots():
        return [snapshot for folder in tmp_path.glob("*.snapshots") for snapshot in Snapshots(folder)]

    endless = [sys.executable, *COMMAND, "--num_timesteps=1e6"]
    with subprocess.Popen(endless, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE) as first:
        try:
            while not snapshots():
                assert first.stdout.readline()
        finally:
            first.kill()

    before = {snapshot.step: read(snapshot) for snapshot in snapshots()}
    total = max(before) + 80
    python(*COMMAND, f"--num_timesteps={total}", cwd=tmp_path)

    assert [snapshot.step for snapshot in snapshots()][-2:] == [total - 40, total]
    for snapshot in snapshots()[:-2]:  # a run that had started afresh would have other weights there
        assert_same(read(snapshot), before[snapshot.step])
    final = read(tmp_path / "m.ckpt")
    assert final.metadata["run"]["id"] == before[max(before)].metadata["run"]["id"]
    assert_same(tensorflow_reads(tmp_path / "m.ckpt"), final)
