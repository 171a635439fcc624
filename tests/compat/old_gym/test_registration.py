import pickle

import pytest

from .support import gym, module, stand_in_only


class Still(gym.Env):
    def __init__(self, place=0):
        self.place = place

    def reset(self):
        return self.place

    def step(self, action):
        return self.place, 0.0, False, {}


class Of2017(gym.Env):
    def _seed(self, seed=None):
        return [seed, "old"]

    def _reset(self):
        return 1

    def _step(self, action):
        return 2, 0.0, False, {}

    def _render(self, mode="human", close=False):
        self.rendered = mode, close


def test_register_and_make():
    gym.register("Still-v0", entry_point=__name__ + ":Still", kwargs={"place": 1}, max_episode_steps=5)
    assert (gym.make("Still-v0").reset(), gym.make("Still-v0", place=2).reset()) == (1, 2)
    assert repr(gym.make(__name__ + ":Still-v0")) == "<TimeLimit<Still<Still-v0>>>"
    assert isinstance(gym.spec("Still-v0").make(), Still)
    spec = pickle.loads(pickle.dumps(gym.make("Still-v0").spec))
    assert (spec.id, spec._kwargs) == ("Still-v0", {"place": 1})
    assert spec.tags == {"wrapper_config.TimeLimit.max_episode_steps": 5}
    assert "Still-v0" in [spec.id for spec in gym.envs.registry.all()]


@stand_in_only
def test_a_second_registration_warns_and_replaces_the_first():
    gym.register("Again-v0", entry_point=Still)
    with pytest.warns(UserWarning, match="Again-v0 was registered already"):
        gym.register("Again-v0", entry_point=Still, kwargs={"place": 2})
    assert gym.make("Again-v0").reset() == 2


def test_an_id_can_be_deleted_and_registered_anew():
    gym.register("Twice-v0", entry_point=Still)
    del gym.envs.registry.env_specs["Twice-v0"]
    gym.register("Twice-v0", entry_point=Still, kwargs={"place": 3})
    assert gym.make("Twice-v0").reset() == 3


@pytest.mark.parametrize("env_id", ["Taxi-v4", "Taxi-v2"])
def test_an_id_that_gym_did_not_have_is_free(env_id, monkeypatch):
    monkeypatch.setattr(gym.envs.registry, "env_specs", dict(gym.envs.registry.env_specs))
    gym.register(env_id, entry_point=Still)
    assert isinstance(gym.make(env_id), Still)


def test_an_entry_point_within_gym():
    kwargs = {"map_name": "4x4", "is_slippery": False}
    gym.register("FrozenLakeNotSlippery-v0", entry_point="gym.envs.toy_text:FrozenLakeEnv", kwargs=kwargs)
    env = gym.make("FrozenLakeNotSlippery-v0")
    env.reset()
    assert [env.step(action)[0] for action in (1, 1, 2)] == [4, 8, 9]


@pytest.mark.filterwarnings("ignore:.*deprecated methods")
def test_methods_with_underscores():
    gym.register("Of2017-v0", entry_point=Of2017, max_episode_steps=1)
    env = gym.make("Of2017-v0")
    assert (env.seed(4), env.reset(), env.step(0)[:3]) == ([4, "old"], 1, (2, 0, True))
    env.render("ansi")
    assert env.rendered == ("ansi", False)
    env.close()
    assert env.rendered == ("human", True)


@stand_in_only
@pytest.mark.parametrize(
    "name, limit",
    [("Keyword", {"timestep_limit": 7}), ("Tag", {"tags": {"wrapper_config.TimeLimit.max_episode_steps": 7}})],
)
def test_limits_as_they_were_spelt_in_2017(name, limit):
    gym.register(f"{name}-v0", entry_point=Still, **limit)
    assert gym.make(f"{name}-v0")._max_episode_steps == gym.spec(f"{name}-v0").timestep_limit == 7


@pytest.mark.parametrize(
    "env_id, error", [("Nowhere-v0", "UnregisteredEnv"), ("CartPole-v9", "DeprecatedEnv"), ("no_module:A-v0", "Error")]
)
def test_unknown_ids(env_id, error):
    with pytest.raises(getattr(module("gym.error"), error)):
        gym.make(env_id)


@pytest.mark.parametrize(
    "env_id, env_type, steps, threshold",
    [
        ("CartPole-v0", "classic_control", 200, 195),
        ("Pendulum-v0", "classic_control", 200, None),
        ("FrozenLake-v0", "toy_text", 100, 0.78),
        ("LunarLander-v2", "box2d", 1000, 200),
        ("Humanoid-v2", "mujoco", 1000, None),
        ("Reacher-v2", "mujoco", 50, -3.75),
        ("FetchReach-v1", "robotics", 50, None),
        ("HandManipulateEggTouchSensorsDense-v1", "robotics", 100, None),
        ("PongNoFrameskip-v4", "atari", 400_000, None),
        ("SpaceInvadersNoFrameskip-v4", "atari", 300_000, None),
        ("Pong-v0", "atari", 10_000, None),
        ("Pong-ramDeterministic-v4", "atari", 100_000, None),
    ],
)
def test_gyms_own_ids(env_id, env_type, steps, threshold):
    (spec,) = (spec for spec in gym.envs.registry.all() if spec.id == env_id)
    assert spec.entry_point.split(":")[0].split(".")[-1] == env_type  # As in `baselines.run`.
    assert (spec.max_episode_steps, spec.reward_threshold) == (steps, threshold)
