"""Baselines evaluates the values of its flags, so nothing of a save's record may reach them as code."""

import shlex

import pytest

from baselines_ckpt.run_record import RunRecord
from baselines_ckpt.tools.play_command import play_command


def command(**network):
    return play_command(RunRecord("a2c", env="CartPole-v1", network=network), "m")


def test_text_stays_text():
    assert shlex.split(command(name="exit(); $HOME", sizes=[1, 2]))[6:8] == ["--name='exit(); $HOME'", "--sizes=[1, 2]"]


@pytest.mark.parametrize(
    "network",
    [{"f": {"python": "exit()"}}, {"f": [{"python": "exit()"}]}, {"a; b": 1}, {"save_path": "elsewhere"}],
)
def test_what_cannot_be_typed_gives_no_command(network):
    assert command(**network) is None
