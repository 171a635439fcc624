import numpy as np
import pytest

from .support import gym


@pytest.mark.parametrize("asynchronous", [False, True])
def test_vector_envs_seed_in_turn_and_reset_by_themselves(asynchronous):
    single = gym.make("CartPole-v0")
    single.seed(4)
    envs = gym.vector.make("CartPole-v0", 2, asynchronous=asynchronous)
    envs.seed(3)
    assert (envs.num_envs, envs.observation_space.shape, envs.single_action_space.n) == (2, (2, 4), 2)
    assert len(envs.action_space.sample()) == 2
    np.testing.assert_allclose(envs.reset()[1], single.reset(), rtol=1e-6)

    done = False
    while not done:
        observations, rewards, dones, infos = envs.step([0, 0])
        done = single.step(0)[2]
    assert (rewards.tolist(), dones[1], len(infos)) == ([1, 1], True, 2)
    np.testing.assert_allclose(observations[1], single.reset(), rtol=1e-6)
    envs.close()
