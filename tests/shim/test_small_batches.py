"""A policy that was built for eight envs acts on fewer."""

import numpy as np
import pytest

import baselines_ckpt

from .models import learn, new_graph, vec_env

pytestmark = pytest.mark.master


@pytest.fixture(scope="module", params=["ppo2", "a2c", "acer"])
def model(request):
    with new_graph():
        return learn(request.param, env=vec_env("CartPole-v1", 8), network="lstm", nlstm=4, nsteps=2)


@pytest.mark.parametrize("rows", [1, 3])
def test_fewer_envs_get_what_they_would_in_a_full_batch(model, rows):
    random = np.random.RandomState(0)
    full_state = state = model.initial_state
    for step in range(4):
        observations, dones = random.normal(size=(8, 4)), np.full(8, step == 2)
        _, full_values, full_state, _ = model.step(observations, S=full_state, M=dones)
        actions, values, state, _ = model.step(observations[:rows], S=state, M=dones[:rows])
        assert actions.shape == (rows,)
        np.testing.assert_array_equal(values, full_values[:rows])
        np.testing.assert_array_equal(state, full_state[:rows])


def test_an_observation_of_another_env_is_still_an_error(model):
    with pytest.raises(ValueError):
        model.step(np.ones((1, 2)), S=model.initial_state, M=[False])


def test_ppo2_builds_a_recurrent_network_for_one_env_to_load_into():
    with new_graph():
        trained = learn("ppo2", 16, env=vec_env("CartPole-v1", 8), network="lstm", nlstm=4, nsteps=2)
        single = learn("ppo2", network="lstm", nlstm=4, nsteps=2048, nminibatches=4)
    single.load(baselines_ckpt.capture(trained))
    values = [each.value(np.ones(4), S=each.initial_state, M=[False]) for each in (single, trained)]
    np.testing.assert_allclose(*values, rtol=1e-5)
