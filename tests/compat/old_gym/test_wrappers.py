import json
import re
from collections import OrderedDict

import numpy as np
import pytest

from .support import gym, module, needs, needs_atari, stand_in_only

wrappers = module("gym.wrappers")
Box = gym.spaces.Box


class Echo(gym.Env):
    """Observes its action, and ends after three steps."""

    action_space = Box(0, 10, (1,))
    observation_space = Box(0, 10, (1,))
    colour = "red"
    _secret = 1

    def reset(self):
        self.steps = 0
        return np.float32([0])

    def step(self, action):
        self.steps += 1
        return np.float32(action), 1.0, self.steps == 3, {}


class Rover(gym.Env):
    observation_space = gym.spaces.Dict(OrderedDict((key, Box(0, 9, (1,))) for key in ("speed", "angle", "fuel")))

    def reset(self):
        return {"fuel": [3.0], "speed": [1.0], "angle": [2.0]}


class Screen(gym.Env):
    observation_space = Box(0, 255, (4, 6, 3), np.uint8)

    def reset(self):
        return np.full((4, 6, 3), (255, 0, 0), np.uint8)


def test_a_wrapper_passes_on_public_attributes():
    env = Echo()
    wrapped = gym.Wrapper(gym.Wrapper(env))
    assert (wrapped.colour, wrapped.unwrapped, wrapped.spec) == ("red", env, None)
    assert not hasattr(wrapped, "_secret")
    assert repr(wrapped) == "<Wrapper<Wrapper<Echo instance>>>"


def test_a_wrapper_may_have_a_generator_of_its_own():
    wrapped = gym.Wrapper(gym.make("CartPole-v1"))
    assert wrapped.np_random is wrapped.unwrapped.np_random
    wrapped.np_random = own = np.random.RandomState(0)
    assert wrapped.np_random is own is not wrapped.unwrapped.np_random


def test_subclasses_of_the_three_kinds():
    class Doubled(gym.ActionWrapper):
        def action(self, action):
            return [2 * action[0]]

    class Shifted(gym.ObservationWrapper):
        def observation(self, observation):
            return observation + 1

    class Negated(gym.RewardWrapper):
        def reward(self, reward):
            return -reward

    env = Negated(Shifted(Doubled(Echo())))
    assert env.reset() == [1]
    assert env.step([3]) == ([7], -1, False, {})


@pytest.mark.parametrize("limit, is_cut", [(2, True), (3, False)])
def test_time_limit(limit, is_cut):
    env = wrappers.TimeLimit(Echo(), max_episode_steps=99)
    env._max_episode_steps = limit
    env.reset()
    steps = [env.step([0])[2:] for _ in range(limit)]
    assert steps == [(False, {})] * (limit - 1) + [(True, {"TimeLimit.truncated": is_cut})]
    assert env._elapsed_steps == limit


@pytest.mark.parametrize("keys, flat", [(["angle", "speed"], [1, 2]), (["fuel", "angle"], [2, 3]), (None, [1, 2, 3])])
def test_filtered_keys_keep_the_envs_order(keys, flat):
    env = wrappers.FlattenObservation(wrappers.FilterObservation(Rover(), keys))
    assert env.reset().tolist() == flat
    assert (env.reset().dtype, env.observation_space.shape) == (np.float32, (len(flat),))


def test_filtering_for_a_missing_key():
    with pytest.raises(ValueError, match="height"):
        wrappers.FilterObservation(Rover(), ["height"])


@stand_in_only
def test_the_older_flattening_keeps_the_given_order():
    assert wrappers.FlattenDictWrapper(Rover(), ["fuel", "speed"]).reset().tolist() == [3, 1]


def test_actions_and_transforms():
    def first_step(env, action):
        env.reset()
        return env.step(np.float32([action]))[:2]

    assert first_step(wrappers.ClipAction(Echo()), 12) == ([10], 1)
    assert first_step(wrappers.RescaleAction(Echo(), -1, 1), 0.5) == ([7.5], 1)
    assert first_step(wrappers.TransformObservation(Echo(), np.negative), 2) == ([-2], 1)
    assert first_step(wrappers.TransformReward(Echo(), np.negative), 2) == ([2], -1)


@pytest.mark.parametrize("compress", [False, True])
def test_frame_stack(compress):
    env = wrappers.FrameStack(Echo(), 3, lz4_compress=compress)
    assert env.observation_space.shape == (3, 1)
    assert np.array(env.reset()).tolist() == [[0], [0], [0]]
    earlier, later = env.step([1])[0], env.step([2])[0]
    assert (np.array(earlier).tolist(), np.array(later).tolist()) == ([[0], [0], [1]], [[0], [1], [2]])
    assert (len(later), later[-1]) == (3, [2])


@needs("cv2")
def test_gray_and_resized():
    env = wrappers.ResizeObservation(wrappers.GrayScaleObservation(Screen(), keep_dim=True), (2, 3))
    assert env.observation_space.shape == (2, 3, 1)
    assert env.reset().tolist() == [[[76]] * 3] * 2


def test_episode_statistics():
    env = wrappers.RecordEpisodeStatistics(Echo())
    env.reset()
    *_, (_, _, _, info) = [env.step([0]) for _ in range(3)]
    assert (info["episode"]["r"], info["episode"]["l"], list(env.return_queue)) == (3, 3, [3])


@needs_atari
@needs("cv2")
def test_atari_preprocessing():
    env = wrappers.AtariPreprocessing(gym.make("BreakoutNoFrameskip-v4"))
    env.seed(1)
    assert env.reset().sum() == 294841
    assert [env.step(1)[0].sum() for _ in range(30)][-3:] == [294662, 294661, 294663]


def play(env):
    env.reset()
    while not env.step([0])[2]:
        pass


def test_monitor_writes_its_files(tmp_path):
    folder = tmp_path / "new"
    env = wrappers.Monitor(Echo(), str(folder), video_callable=False, uid="me")
    play(env)
    play(env)
    assert (env.get_total_steps(), env.get_episode_rewards(), env.get_episode_lengths()) == (6, [3, 3], [3, 3])
    env.close()
    stats, manifest = sorted(folder.iterdir())
    assert re.fullmatch(r"openaigym\.episode_batch\.\d+\.me\.stats\.json", stats.name)
    assert re.fullmatch(r"openaigym\.manifest\.\d+\.me\.manifest\.json", manifest.name)
    assert json.loads(stats.read_text())["episode_types"] == ["t", "t"]
    assert json.loads(manifest.read_text())["stats"] == stats.name


def test_monitor_keeps_an_earlier_run_unless_forced(tmp_path):
    def lengths_after_a_run(**options):
        env = wrappers.Monitor(gym.make("MountainCarContinuous-v0"), str(tmp_path), video_callable=False, **options)
        play(env)
        env.close()
        return module("gym.wrappers.monitor").load_results(str(tmp_path))["episode_lengths"]

    assert lengths_after_a_run() == [999]
    with pytest.raises(gym.error.Error, match="force=True"):
        lengths_after_a_run()
    assert lengths_after_a_run(resume=True) == [999, 999]
    assert lengths_after_a_run(force=True) == [999]


def test_monitor_wants_whole_episodes(tmp_path):
    env = wrappers.Monitor(Echo(), str(tmp_path), video_callable=False)
    with pytest.raises(gym.error.ResetNeeded):
        env.step([0])
    env.reset()
    env.step([0])
    with pytest.raises(gym.error.Error):
        env.reset()
    env.close()


def test_schedule_of_videos():
    schedule = module("gym.wrappers.monitor").capped_cubic_video_schedule
    assert list(filter(schedule, range(2500))) == [0, 1, 8, 27, 64, 125, 216, 343, 512, 729, 1000, 2000]


@stand_in_only
@needs("cv2")
def test_monitor_records_videos(tmp_path):
    import cv2

    env = wrappers.Monitor(gym.make("MountainCarContinuous-v0", max_episode_steps=2), tmp_path)
    for _ in range(3):
        play(env)
    env.close()
    videos = sorted(tmp_path.glob("*.mp4"))
    assert [path.suffixes[-2] for path in videos] == [".video000000", ".video000001"]
    assert cv2.VideoCapture(str(videos[1])).get(cv2.CAP_PROP_FRAME_COUNT) == 3
