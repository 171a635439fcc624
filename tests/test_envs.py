"""An id, a function or an object gives an env, or an error that names the remedy."""

import importlib.util
import sys

import pytest

from baselines_ckpt import envs
from baselines_ckpt.compat import installed_gym
from baselines_ckpt.errors import CheckpointError

from .support import ROOT, python

if not (importlib.util.find_spec("gym") or importlib.util.find_spec("gymnasium")):
    pytest.skip("neither gym nor Gymnasium is installed", allow_module_level=True)

needs_gymnasium = pytest.mark.skipif(
    sys.version_info < (3, 8) or not importlib.util.find_spec("gymnasium"), reason="needs Gymnasium"
)

CARTPOLE = ROOT / "tests" / "data" / "export" / "cartpole.joblib"
OLD_ENV = """
import gym

class Still(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(9)

    def reset(self):
        return 7

gym.register("StillOld-v0", entry_point=Still)
"""
OLD_CART = """
import gym, numpy as np

class Cart(gym.Env):
    observation_space = gym.spaces.Box(-9, 9, (4,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def reset(self):
        return np.ones(4, np.float32)

    def step(self, action):
        return self.reset(), 1.0, False, {}

gym.register("OldCart-v0", entry_point=Cart, max_episode_steps=3)
"""
NEW_ENV = """
import gymnasium

class Still(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(9)

    def reset(self, *, seed=None, options=None):
        return 7, {}

gymnasium.register("StillNew-v0", entry_point=Still)
"""


@pytest.mark.filterwarnings("ignore:.* is retired")
@pytest.mark.parametrize("env_id, size", [("CartPole-v1", 4), ("Pendulum-v0", 3)])
def test_current_and_retired_ids(env_id, size):
    env = envs.make(env_id)
    assert (env.spec.id, env.reset().shape) == (env_id, (size,))
    assert len(env.step(env.action_space.sample())) == 4


def test_only_an_env_that_was_made_here_is_closed():
    closed = []

    def make():
        env = envs.make("CartPole-v1")
        env.close = lambda: closed.append(env)
        return env

    with envs.opened(make()):
        pass
    assert not closed
    assert envs.spaces_of(make)[0].shape == (4,) and len(closed) == 1


@needs_gymnasium
def test_gymnasiums_own_envs_are_handed_on_as_they_are():
    import gymnasium

    from baselines_ckpt.envs import gymnasium_api

    own = gymnasium.make("CartPole-v1")
    assert gymnasium_api.make(own) is own
    assert type(gymnasium_api.make("CartPole-v1").unwrapped) is type(own.unwrapped)


@needs_gymnasium
@pytest.mark.filterwarnings("ignore:.* is retired")
@pytest.mark.parametrize("is_object", [False, True])
def test_a_retired_env_acts_the_same_through_gymnasiums_api(is_object):
    import gymnasium

    from baselines_ckpt.envs import gymnasium_api

    old, new = envs.make("Pendulum-v0"), gymnasium_api.make(envs.make("Pendulum-v0") if is_object else "Pendulum-v0")
    assert type(new.action_space) is gymnasium.spaces.Box
    old.seed(3)
    assert new.reset(seed=3)[0].tolist() == old.reset().tolist()
    for step in range(1, 201):
        assert new.step([0.5])[1:4] == (old.step([0.5])[1], False, step == 200)


@pytest.mark.skipif(not importlib.util.find_spec("stable_baselines3"), reason="needs Stable-Baselines3")
def test_sb3_trains_on_an_env_of_old_gym(tmp_path):
    (tmp_path / "old_cart.py").write_text(OLD_CART)
    script = f"""
import baselines_ckpt
model = baselines_ckpt.to_sb3({str(CARTPOLE)!r}, "old_cart:OldCart-v0", n_steps=8, batch_size=8).learn(8)
print([episode["l"] for episode in model.ep_info_buffer])
"""
    assert python("-c", script, cwd=tmp_path).stdout.strip() == "[3, 3]"


def test_a_module_of_ones_own_needs_no_tensorflow(tmp_path):
    (tmp_path / "old_env.py").write_text(OLD_ENV)
    (tmp_path / "new_env.py").write_text(NEW_ENV)
    ids = ["old_env:StillOld-v0"]
    if importlib.util.find_spec("gymnasium"):
        ids.append("new_env:StillNew-v0")
    script = f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
sys.modules["tensorflow"] = sys.modules["baselines"] = None
from baselines_ckpt import envs
print([envs.make(env_id).reset() for env_id in {ids}])
"""
    assert python("-c", script).stdout.strip() == str([7] * len(ids))


def test_a_missing_package_names_its_extra():
    extras = {
        "PongNoFrameskip-v4": "atari",
        "Pong-v0": "atari",
        "ALE/Pong-v5": "atari",
        "Humanoid-v2": "mujoco",
        "HalfCheetah-v5": "mujoco",
        "FetchReach-v1": "mujoco",
        "FetchReach-v4": "mujoco",
        "LunarLander-v2": "box2d",
        "LunarLander-v3": "box2d",
    }
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["ale_py", "atari_py", "Box2D", "gymnasium_robotics", "mujoco", "mujoco_py"]))
from baselines_ckpt import envs
from baselines_ckpt.errors import CheckpointError
envs.check("CartPole-v1")
for env_id in {list(extras)}:
    try:
        envs.check(env_id)
    except CheckpointError as error:
        print(error)
"""
    messages = python("-c", script).stdout.splitlines()
    assert len(messages) == len(extras)
    for message, (env_id, extra) in zip(messages, extras.items()):
        assert message.startswith(f"{env_id} needs ")
        assert f'pip install "baselines_ckpt[{extra}]"' in message


@pytest.mark.parametrize("function", [envs.check, envs.make])
@pytest.mark.parametrize(
    "env_id, message",
    [
        ("Cartpole-v1", "no env has the id 'Cartpole-v1' .did you mean CartPole-v1"),
        ("CartPole", "did you mean CartPole-v"),
        ("not an id", "no env has the id 'not an id'; name an env of your own as module:Id"),
        ("no_such_module:Env-v0", "cannot import no_such_module .* PYTHONPATH"),
        ("envs/maze.py:Maze-v0", "cannot import envs/maze.py"),
        ("./maze.py:Maze-v0", "cannot import ./maze.py"),
    ],
)
def test_unknown_ids(function, env_id, message):
    with pytest.raises(CheckpointError, match=message):
        function(env_id)


@pytest.mark.skipif(installed_gym.is_used(), reason="gym itself has this env")
def test_workers_do_not_repeat_the_warning_of_a_retired_id():
    script = """
import multiprocessing
from baselines_ckpt import envs
envs.check("Pendulum-v0")
worker = multiprocessing.get_context("spawn").Process(target=envs.make, args=["Pendulum-v0"])
worker.start()
worker.join()
raise SystemExit(worker.exitcode)
"""
    assert python("-c", script).stderr.count("Pendulum-v0 is retired") == 1


@pytest.mark.skipif(installed_gym.is_used(), reason="gym itself has this env")
def test_an_id_without_a_successor():
    with pytest.raises(CheckpointError, match="NChain-v0 is retired and has no successor"):
        envs.check("NChain-v0")


@pytest.mark.parametrize(
    "gym_version, numpy_version, suits",
    [
        ("0.15.7", "1.18.5", True),
        ("0.23.1", "2.4.6", True),
        ("0.25.2", "1.26.4", True),
        ("0.24.1", "2.0.0", True),
        ("0.25.2", "2.4.6", False),
        ("0.26.2", "1.26.4", False),
    ],
)
def test_which_installed_gym_is_used(gym_version, numpy_version, suits):
    assert installed_gym.suits_baselines(gym_version, numpy_version) == suits


@pytest.mark.master
@pytest.mark.skipif(sys.version_info < (3, 8), reason="mujoco-py needs binaries that pip cannot install")
def test_her_trains_on_fetch(tmp_path, monkeypatch):
    for package in "tensorflow", "mpi4py", "gymnasium_robotics":
        if not importlib.util.find_spec(package):
            pytest.skip(f"{package} is not installed")
    monkeypatch.setenv("OPENAI_LOGDIR", str(tmp_path))
    script = """
from baselines_ckpt import run
small = dict(n_cycles=1, n_batches=2, n_test_rollouts=1, hidden=8, buffer_size=1000)
run.main(["--alg=her", "--env=FetchReach-v1", "--num_timesteps=50", f"--override_params={small}"])
"""
    output = python("-c", script, master=True).stdout
    assert "env_type: robotics" in output
    assert "test/success_rate" in output
