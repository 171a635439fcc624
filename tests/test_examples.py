"""The examples that no other test runs."""

import re

import pytest

from .support import ROOT, python


def test_a_hundred_snapshots_are_played_in_one_model():
    pytest.importorskip("tensorflow")
    assert "played 100 snapshots" in python(ROOT / "examples" / "evaluate_snapshots.py").stdout


def test_a_torchrl_policy_acts_alike_after_a_load():
    pytest.importorskip("torchrl")
    saved, fresh, loaded = re.findall(r": +(\S+)", python(ROOT / "examples" / "torchrl_policy.py").stdout)[-3:]
    assert saved == loaded != fresh


def test_rllib_snapshots_are_played_in_one_algorithm():
    pytest.importorskip("ray")
    assert "iteration 8: mean return" in python("-m", "examples.rllib_snapshots", cwd=ROOT).stdout
