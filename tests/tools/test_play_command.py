"""The play line builds the run's env and network or is left out, and a save chooses no flag, code or import in it."""

import shlex

import numpy as np
import pytest

from baselines_ckpt import Checkpoint
from baselines_ckpt.run_record import RunRecord
from baselines_ckpt.tools.play_command import play_command

NORMALISED = {"vec_normalize": {"clip": 10.0, "epsilon": 1e-8}}


def command(algorithm="a2c", env="CartPole-v1", shape=(4,), dtype="float32", seen=(), **run):
    network = {"observation": {"shape": list(shape), "dtype": dtype}, **dict(seen)}
    metadata = {"run": RunRecord(algorithm, env=env, **run).to_json(), "network": network}
    line = play_command(Checkpoint({"w": np.ones(1)}, metadata, path="exit(); $HOME"))
    return line and shlex.split(line)


def test_text_stays_text():
    assert {"--load_path=exit(); $HOME", "--hiddens=[1, 2]"} <= set(command(network={"hiddens": [1, 2]}))


@pytest.mark.parametrize(
    "network",
    [
        {"activation": {"python": "exit()"}},
        {"hiddens": [{"python": "exit()"}]},
        {"num_hidden": "exit"},
        {"a; b": 1},
        {"save_path": "elsewhere"},
        {"log_pat": "logs"},
        {"env": "module:CartPole-v1"},
        {"network": "registered_by_a_script"},
        {"policy": {"python": "OwnPolicy"}},
    ],
)
def test_what_cannot_be_typed_gives_no_command(network):
    assert command(network=network) is None


@pytest.mark.parametrize(
    "run",
    [
        {"env": "module:CartPole-v1"},
        {"env": "RegisteredByAScript-v0"},
        {"shape": (8,)},
        {"seen": {"vec_normalize": {"clip": 5.0, "epsilon": 1e-8}}},
        {"env": "PongNoFrameskip-v4", "shape": (84, 84, 4)},
        {"algorithm": "her", "env": "FetchReach-v1", "network": {"network_class": "module:Class"}},
    ],
)
def test_what_needs_other_code_gives_no_command(run):
    assert command(**run) is None


def test_the_env_gets_the_wrappers_that_the_save_records():
    assert "--env_type=classic_control" in command(env_type="__dir__")
    assert "--env_type=classic_control" in command(env="Hopper-v2", shape=(11,))
    assert {"--env_type=mujoco", "--value_network=None"} <= set(command("ppo2", seen=NORMALISED))
    assert "--env_type=atari" in command(env="PongNoFrameskip-v4", shape=(84, 84, 4), dtype="uint8")


def test_her_gets_the_settings_that_its_actions_depend_on():
    settings = {"relative_goals": True, "override_params": {"max_u": 2.0}}
    assert {"--relative_goals=True", "--max_u=2.0"} <= set(command("her", "FetchReach-v1", hyperparameters=settings))
