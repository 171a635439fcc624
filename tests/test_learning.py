"""Policies that really learned keep their returns through a save, and the examples show it."""

import re
import shutil

import numpy as np
import pytest

import baselines_ckpt

from .support import EDITIONS, ROOT, python

pytest.importorskip("tensorflow")


def returns(done):
    return [int(value) for value in re.findall(r"^mean return.*: (\d+)$", done.stdout, re.MULTILINE)]


@pytest.mark.parametrize("master", EDITIONS)
def test_cartpole_keeps_its_return_in_each_format_and_in_bare_tensorflow(tmp_path, master):
    trained, *reloaded = returns(python(ROOT / "examples" / "quickstart.py", tmp_path / "saves", master=master))
    assert trained > 300 and reloaded == [trained] * 3

    shutil.move(str(tmp_path / "saves"), str(tmp_path / "moved"))
    bare = "import runpy, sys; sys.modules.update(baselines=None, baselines_ckpt=None); del sys.argv[0]; "
    bare += "runpy.run_path(sys.argv[0], run_name='__main__')"
    done = python("-c", bare, ROOT / "examples" / "play_with_tensorflow.py", tmp_path / "moved" / "cartpole.ckpt")
    sampled, likeliest = returns(done)
    assert likeliest > 300
    assert sampled > 100  # it varies from run to run; an untrained policy gets about 22


@pytest.mark.master
def test_a_normalised_pendulum_policy_keeps_its_return(tmp_path):
    from baselines.common.vec_env import VecNormalize

    from .shim.models import gym, learn, new_graph, vec_env

    name = next(spec.id for spec in gym.envs.registry.all() if spec.id.startswith("Pendulum-v"))
    settings = {"nsteps": 1024, "nminibatches": 16, "noptepochs": 10, "gamma": 0.9, "lr": 2e-3, "value_network": "copy"}

    def mean_return(model, env):
        env.venv.envs[0].seed(1)
        observation, total = env.reset(), 0
        mean_action = model.act_model.pi
        for _ in range(10 * 200):
            observation, reward, _, _ = env.venv.step(model.sess.run(mean_action, {model.act_model.X: observation}))
            observation, total = env._obfilt(observation), total + reward[0]
        return total / 10

    with new_graph():
        env = VecNormalize(vec_env(name), use_tf=False)
        model = learn("ppo2", 60_000, env=env, **settings)
    paths = [model.save(tmp_path / format, format=format) for format in ("joblib", "ckpt")]
    before, after = mean_return(model, env), []
    for path, use_tf in zip(paths, (False, True)):
        with new_graph():
            env = VecNormalize(vec_env(name), use_tf=use_tf)
            after.append(mean_return(learn("ppo2", env=env, seed=1, load_path=path, **settings), env))
    print("Pendulum:", before, after)
    assert before > -600  # an untrained policy gets about -1200
    np.testing.assert_allclose(after, before, rtol=0.02)


@pytest.mark.master
def test_pong_trains_and_saves(tmp_path):
    pytest.importorskip("ale_py")
    flags = ["--alg=ppo2", "--env=PongNoFrameskip-v4", "--num_env=2", "--nsteps=16", "--num_timesteps=96"]
    python("-m", "baselines_ckpt.run", *flags, "--save_format=ckpt", f"--save_path={tmp_path / 'pong'}", master=True)
    weights = baselines_ckpt.read(tmp_path)
    assert weights["ppo2_model/pi/c1/w"].shape == (8, 8, 4, 32)
    assert weights.metadata["step"] == 96 and weights["ppo2_model/pi/c1/w/Adam"].any()
