"""Envs of every style reach Baselines with the API of gym 0.15."""

import importlib.util

import numpy as np
import pytest

from baselines_ckpt import compat
from baselines_ckpt.compat import imports

from ..support import python
from .support import LEGACY, baselines, both_baselines

pytest.importorskip("tensorflow")
compat.install()
gym = compat.gym
on_gymnasium = pytest.mark.skipif(LEGACY or imports.has_old_gym(), reason="Baselines uses gym itself here")

USERS_ENV = """
import numpy as np
import {library} as gym

class Counter(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 99, (1,), np.float32), gym.spaces.Discrete(2)

    def reset(self{reset_parameters}):
        self.count = 0
        return np.float32([0]){reset_rest}

    def step(self, action):
        self.count += 1
        return np.float32([self.count]), 1.0, False{step_rest}, {{}}

gym.envs.registration.register("{name}-v0", entry_point=__name__ + ":Counter", max_episode_steps=2)
"""
OLD = {"reset_parameters": "", "reset_rest": "", "step_rest": ""}
NEW = {"reset_parameters": ", *, seed=None, options=None", "reset_rest": ", {}", "step_rest": ", False"}


@on_gymnasium
@pytest.mark.parametrize(
    "name, library, style",
    [
        ("old_on_gym", "gym", OLD),
        ("old_on_gymnasium", "gymnasium", OLD),
        ("new", "gymnasium", NEW),
        ("new_with_kwargs", "gymnasium", {**NEW, "reset_parameters": ", **kwargs"}),
    ],
)
def test_users_env_module(name, library, style, tmp_path, monkeypatch):
    (tmp_path / f"env_{name}.py").write_text(USERS_ENV.format(name=name, library=library, **style))
    monkeypatch.syspath_prepend(str(tmp_path))
    env = baselines("bench").Monitor(gym.make(f"env_{name}:{name}-v0"), None)
    env.seed(0)
    assert env.reset() == [0]
    assert env.step(0) == ([1], 1.0, False, {})
    _, _, done, info = env.step(0)
    assert (done, info["TimeLimit.truncated"], info["episode"]["r"]) == (True, True, 2)
    assert (env.count, env.spec.id, env.spec.max_episode_steps) == (2, f"{name}-v0", 2)


def test_a_seed_starts_one_sequence_of_episodes():
    def starts(seed):
        env = gym.make("CartPole-v1")
        env.seed(seed)
        return [env.reset().tolist() for _ in range(2)]

    assert starts(1) == starts(1) != starts(2)
    assert starts(1)[0] != starts(1)[1]


@on_gymnasium
def test_gymnasium_env_is_taken_by_wrappers_and_vectorised_envs():
    import gymnasium

    monitor = baselines("bench").Monitor(gymnasium.make("CartPole-v1", max_episode_steps=1), None)
    assert monitor.reset().shape == (4,)
    assert monitor.step(0)[3]["episode"]["l"] == 1
    assert monitor.gravity == 9.8

    envs = baselines("common.vec_env.dummy_vec_env").DummyVecEnv(
        [lambda: gymnasium.make("CartPole-v1", max_episode_steps=1)]
    )
    envs.reset()
    _, rewards, dones, _ = envs.step([0])
    assert (rewards.tolist(), dones.tolist()) == ([1], [True])


@on_gymnasium
def test_only_baselines_can_import_gym():
    if importlib.util.find_spec("gym"):
        pytest.skip("a later gym is installed")
    with pytest.raises(ModuleNotFoundError):
        exec("import gym", {"__name__": "another_library"})  # `--env=tests.envs:...` lets this package have it


@on_gymnasium
def test_rendering_gives_frames_and_a_window():
    pygame = pytest.importorskip("pygame")
    env = gym.make("CartPole-v1")
    env.reset()
    frame = env.render(mode="rgb_array")
    assert env.render()
    np.testing.assert_equal(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), frame)
    env.close()


@on_gymnasium
def test_atari_through_ale():
    pytest.importorskip("ale_py")
    wrappers = baselines("common.atari_wrappers")

    def frames(seed):
        env = wrappers.make_atari("PongNoFrameskip-v4")
        env.seed(seed)
        env = wrappers.wrap_deepmind(env, frame_stack=True)
        return np.array([env.reset(), *(env.step(2)[0] for _ in range(20))])

    assert frames(1).shape == (21, 84, 84, 4)
    np.testing.assert_equal(frames(1), frames(1))


@on_gymnasium
@pytest.mark.parametrize(
    "env_id, needs, env_type",
    [("PongNoFrameskip-v4", "ale_py", "atari"), ("HalfCheetah-v5", "gymnasium", "mujoco")],
)
def test_env_types_are_those_of_gym(env_id, needs, env_type):
    pytest.importorskip(needs)
    (spec,) = (spec for spec in gym.envs.registry.all() if spec.id == env_id)
    assert spec.entry_point.split(":")[0].split(".")[-1] == env_type


@both_baselines
def test_spawned_workers_need_no_import_of_their_own(master):
    script = """
import multiprocessing
from baselines_ckpt import compat
compat.install()
multiprocessing.set_start_method("spawn")
from baselines.common.vec_env.subproc_vec_env import SubprocVecEnv
gym = compat.gym
envs = SubprocVecEnv([lambda: gym.make("CartPole-v1")] * 2)
print(envs.reset().shape, envs.step([0, 1])[1].tolist())
envs.close()
"""
    assert "(2, 4) [1.0, 1.0]" in python("-c", script, master=master).stdout


@on_gymnasium
@pytest.mark.master
def test_video_is_recorded(tmp_path):
    cv2 = pytest.importorskip("cv2")
    envs = baselines("common.vec_env").DummyVecEnv([lambda: gym.make("CartPole-v1")])
    recorder = baselines("common.vec_env.vec_video_recorder").VecVideoRecorder
    envs = recorder(envs, str(tmp_path), lambda step: False, video_length=9)
    envs.reset()
    envs.step([0])
    envs.close()
    (path,) = tmp_path.glob("*.mp4")
    assert cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT) == 2
