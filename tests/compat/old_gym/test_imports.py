"""What projects of 2017 to 2019 import from gym."""

import pytest

from .support import gym, module, needs, needs_atari, stand_in_only

NAMES = {
    "gym": "Env GoalEnv Space Wrapper ActionWrapper ObservationWrapper RewardWrapper make register spec logger",
    "gym.core": "Env GoalEnv Wrapper",
    "gym.envs": "make register registry spec",
    "gym.envs.classic_control": "AcrobotEnv CartPoleEnv Continuous_MountainCarEnv MountainCarEnv PendulumEnv",
    "gym.envs.classic_control.cartpole": "CartPoleEnv",
    "gym.envs.classic_control.pendulum": "PendulumEnv angle_normalize",
    "gym.envs.registration": "EnvRegistry EnvSpec load make register registry spec",
    "gym.envs.toy_text": "BlackjackEnv CliffWalkingEnv FrozenLakeEnv TaxiEnv discrete",
    "gym.envs.toy_text.discrete": "DiscreteEnv categorical_sample",
    "gym.envs.toy_text.frozen_lake": "FrozenLakeEnv MAPS LEFT generate_random_map",
    "gym.error": "Error DependencyNotInstalled DeprecatedEnv InvalidAction ResetNeeded Unregistered UnregisteredEnv",
    "gym.logger": "DEBUG DISABLED ERROR WARN debug error info set_level setLevel warn",
    "gym.spaces": "Box Dict Discrete MultiBinary MultiDiscrete Space Tuple flatdim flatten unflatten",
    "gym.spaces.box": "Box",
    "gym.spaces.dict": "Dict",
    "gym.spaces.discrete": "Discrete",
    "gym.spaces.utils": "flatdim flatten",
    "gym.utils": "EzPickle colorize seeding",
    "gym.utils.ezpickle": "EzPickle",
    "gym.utils.seeding": "create_seed hash_seed np_random",
    "gym.vector": "AsyncVectorEnv SyncVectorEnv VectorEnv make",
    "gym.wrappers": "AtariPreprocessing FilterObservation FlattenObservation FrameStack Monitor TimeLimit",
    "gym.wrappers.frame_stack": "FrameStack LazyFrames",
    "gym.wrappers.monitor": "Monitor capped_cubic_video_schedule load_results",
    "gym.wrappers.monitoring.video_recorder": "VideoRecorder",
    "gym.wrappers.time_limit": "TimeLimit",
}


@pytest.mark.parametrize(
    "name, attributes",
    [
        *NAMES.items(),
        pytest.param("gym.envs.atari.atari_env", "ACTION_MEANING AtariEnv", marks=needs_atari),
        pytest.param("gym.envs.box2d.lunar_lander", "LunarLander LunarLanderContinuous", marks=needs("Box2D")),
        pytest.param("gym.envs.box2d.lunar_lander", "FPS SCALE VIEWPORT_W heuristic", marks=needs("Box2D")),
        pytest.param("gym.envs.box2d.car_dynamics", "Car", marks=needs("Box2D")),
        pytest.param("gym.spaces.prng", "np_random seed", marks=stand_in_only),
        pytest.param("gym.utils", "reraise", marks=stand_in_only),
        pytest.param("gym.wrappers", "FlattenDictWrapper", marks=stand_in_only),
        pytest.param("gym", "undo_logger_setup", marks=stand_in_only),
    ],
)
def test_module_has_its_names(name, attributes):
    assert [attribute for attribute in attributes.split() if not hasattr(module(name), attribute)] == []


def test_version():
    assert gym.__version__ == "0.15.7"


def test_a_module_that_gym_never_had_is_not_found():
    with pytest.raises(ModuleNotFoundError):
        module("gym.spaces.sphere")
