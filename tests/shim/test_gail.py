"""gail, called as its run_mujoco.py calls it."""

import types
import warnings

import numpy as np
import pytest

from baselines_ckpt import CheckpointError, CheckpointWarning, capture
from baselines_ckpt.compat import gym

from ..support import assert_same
from .models import new_graph


def make_policy(name, ob_space, ac_space, reuse=False):
    from baselines.gail.mlp_policy import MlpPolicy

    return MlpPolicy(name=name, ob_space=ob_space, ac_space=ac_space, reuse=reuse, hid_size=4, num_hid_layers=1)


def make_discriminator():
    from baselines.gail.adversary import TransitionClassifier

    return TransitionClassifier(gym.make("TinyBox-v0"), 4)


def train(discriminator, folder):
    from baselines.gail import trpo_mpi

    expert = types.SimpleNamespace(get_next_batch=lambda size: (np.ones((size, 3)), np.zeros((size, 2))))
    sizes = {"g_step": 1, "d_step": 1, "timesteps_per_batch": 20, "cg_iters": 1, "max_iters": 1}
    rates = {"entcoeff": 0, "gamma": 0.9, "lam": 0.9, "max_kl": 0.01}
    saving = {"save_per_iter": 1, "ckpt_dir": str(folder), "log_dir": None, "task_name": "gail"}
    env = gym.make("TinyBox-v0")
    return trpo_mpi.learn(env, make_policy, discriminator, expert, 0, False, None, **sizes, **rates, **saving)


def test_a_second_learn_with_a_second_discriminator(tmp_path):
    with new_graph():
        discriminator = make_discriminator()
        first = train(discriminator, tmp_path)
        weights, action = capture(first), first.act(False, np.ones(3))[0]
        with pytest.raises(CheckpointError, match="new TransitionClassifier"):
            train(discriminator, tmp_path)
        second = train(make_discriminator(), tmp_path)
        assert list(capture(second)) == list(weights)
        assert_same(capture(first), weights)
        np.testing.assert_array_equal(first.act(False, np.ones(3))[0], action)


@pytest.mark.master
def test_its_own_checkpoint_loads_into_a_bare_policy_without_a_warning(tmp_path):
    from baselines.common import tf_util

    with new_graph():
        train(make_discriminator(), tmp_path)
    env = gym.make("TinyBox-v0")
    with new_graph(), warnings.catch_warnings():
        warnings.simplefilter("error", CheckpointWarning)
        make_policy("pi", env.observation_space, env.action_space)
        tf_util.initialize()
        tf_util.load_variables(str(tmp_path / "gail"))
