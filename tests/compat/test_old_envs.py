"""An env that the first release pickled still runs."""

import pytest

from .old_gym.support import stand_in_only


def unpickled(cls, **state):
    """What pickle makes of a class's name and the attributes that the first release gave it."""
    instance = cls.__new__(cls)
    instance.__setstate__(state)
    return instance


@stand_in_only
def test_wrappers_with_the_first_releases_attributes():
    gymnasium = pytest.importorskip("gymnasium")
    from baselines_ckpt.compat import old_envs

    inner = unpickled(old_envs._FromGymnasium, env=gymnasium.make("CartPole-v1"), _next_seed={"seed": 3})
    env = unpickled(old_envs.FlattenObservation, env=inner)
    assert env.reset().tolist() == gymnasium.make("CartPole-v1").reset(seed=3)[0].tolist()
    assert env.step(0)[1:3] == (1.0, False)
