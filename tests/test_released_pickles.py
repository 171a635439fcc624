"""Pickles and zips that name our modules, as release 0.2.0 left them. A class that one names must not move."""

import lzma
import pickle
import sys

import numpy as np
import pytest

import baselines_ckpt

from .exporters import records
from .support import ROOT, python

FOLDER = ROOT / "tests" / "data" / "pickled"
RECORD = records.everything()["trpo_mpi gaussian normalised"]

LOAD_ACT = """
import sys, numpy as np, baselines_ckpt, baselines.deepq
act = baselines.deepq.load_act(sys.argv[1])
obs = np.random.RandomState(0).randn(100, 4)
assert act(obs, stochastic=False).shape == (100,)
saved, loaded = baselines_ckpt.read(sys.argv[1]), baselines_ckpt.capture(act, policy_only=True)
assert all((loaded[name] == saved[name]).all() for name in loaded if "/q_func/" in name) and len(loaded) > 4
"""


def test_what_the_public_functions_returned():
    weights, snapshot, snapshots, evaluation, report = pickle.loads((FOLDER / "results.pkl").read_bytes())
    assert weights == {"pi/w": np.arange(3, dtype="f4")} and weights.step == 7
    assert isinstance(snapshot, baselines_ckpt.Snapshot) and snapshot.score == 1.5
    assert isinstance(snapshots, baselines_ckpt.Snapshots)
    assert vars(snapshots).keys() == vars(baselines_ckpt.Snapshots("opponents")).keys()
    assert isinstance(evaluation, baselines_ckpt.Evaluation) and evaluation.to_json()["returns"] == [9.0]
    assert isinstance(report, baselines_ckpt.LoadReport) and report.restored == ("pi/w",)


def test_an_actor_and_a_critic_of_torchrl():
    pytest.importorskip("torchrl")
    import torch

    actor, _ = agent = torch.load(FOLDER / "actor_critic.pt", weights_only=False)
    found = records.play(lambda obs: {"mean": actor(torch.from_numpy(obs))[0].detach()}, RECORD["inputs"])
    records.assert_close(found, {"mean": RECORD["outputs"]["mean"]})
    assert baselines_ckpt.capture(agent).metadata["torch_module"]["algorithm"] == "trpo_mpi"


def test_a_zip_of_stable_baselines3_with_our_extractor():
    model = pytest.importorskip("stable_baselines3").PPO.load(FOLDER / "ppo.zip")
    found = records.play(lambda obs: {"mean": model.predict(obs, deterministic=True)[0]}, RECORD["inputs"])
    records.assert_close(found, {"mean": RECORD["outputs"]["mean"]})


@pytest.mark.master
@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="it holds the bytecode of Python 3.11")
def test_an_act_that_was_made_with_our_stand_ins(tmp_path):
    pytest.importorskip("tensorflow")
    (tmp_path / "act.pkl").write_bytes(lzma.decompress((FOLDER / "act.pkl.xz").read_bytes()))
    python("-c", LOAD_ACT, tmp_path / "act.pkl", master=True)
