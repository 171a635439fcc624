"""Pickles that hold the code of another Python play from their weights."""

import base64
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from baselines_ckpt import CheckpointError, CheckpointWarning, compat

from .support import baselines, current_stack

pytest.importorskip("tensorflow")

SAVES = Path(__file__).parent / "act_pickles"


def load(name):
    with np.load(SAVES / f"{name}.npz") as recorded:
        return baselines("deepq").load(SAVES / f"{name}.pkl"), recorded["observations"], recorded["actions"].tolist()


@current_stack
@pytest.mark.filterwarnings("error::baselines_ckpt.CheckpointWarning")
@pytest.mark.parametrize("name", ["pypi_mlp", "pypi_cnn", "master_relu", "master_discrete", "master_conv"])
def test_an_act_pickle_of_python_37_chooses_the_same_actions(name):
    act, observations, actions = load(name)
    assert act(observations).tolist() == actions
    assert act.step(observations[:1], S=None, M=None)[0].tolist() == actions[:1]


@current_stack
def test_it_explores_once_told_to():
    act, observations, actions = load("pypi_mlp")
    assert act(observations, stochastic=False, update_eps=1).tolist() == actions
    assert act(observations).tolist() != actions


@current_stack
def test_a_network_that_cannot_be_checked_warns_and_one_that_differs_is_refused():
    with pytest.warns(CheckpointWarning, match="the activation is relu"):
        act, observations, actions = load("pypi_own")
    assert act(observations).tolist() == actions
    with pytest.raises(CheckpointError, match=r"another Python.* default strides"):
        load("pypi_strides")


@pytest.mark.parametrize("name", ["model.pkl", "model.zip"])
def test_stable_baselines_loads_what_it_cannot_unpickle(name, tmp_path):
    sb = pytest.importorskip("stable_baselines")
    path = tmp_path / name
    options = {"act_fun": compat.tf.nn.elu, "net_arch": [5]}
    model = sb.PPO2("MlpPolicy", "Pendulum-v0", gamma=0.5, learning_rate=lambda left: left, policy_kwargs=options)
    model.save(str(path), cloudpickle=name.endswith(".pkl"))
    if name.endswith(".pkl"):  # Today's cloudpickle lacks this function.
        path.write_bytes(path.read_bytes().replace(b"_make_skel_func", b"_make_lost_func"))
    else:
        with zipfile.ZipFile(path) as archive:
            members = {member: archive.read(member) for member in archive.namelist()}
        data = json.loads(members["data"])
        data["learning_rate"][":serialized:"] = base64.b64encode(b"ccloudpickle\n_make_lost_func\n.").decode()
        with zipfile.ZipFile(path, "w") as archive:
            for member, content in {**members, "data": json.dumps(data)}.items():
                archive.writestr(member, content)

    with pytest.warns(CheckpointWarning, match="schedules"):
        loaded = sb.PPO2.load(str(path))
    observations = np.eye(3)
    assert (loaded.gamma, loaded.action_space) == (0.5, model.action_space)
    np.testing.assert_equal(*(each.predict(observations, deterministic=True)[0] for each in (loaded, model)))
