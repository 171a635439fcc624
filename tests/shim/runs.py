"""One start of a ``Run`` around an algorithm, as a script calls it."""

import contextlib
import functools
import os
import signal
import time

import numpy as np
import pytest

from baselines_ckpt import Run
from baselines_ckpt.compat import gym

from .models import ON_IMAGES, SETTINGS, exists, learn, new_graph, takes_single_env, vectorised

#: All that this Baselines can train.
ALGORITHMS = [*SETTINGS, "ppo1", *(["gail"] if exists("gail") else [])]


class Repeating(gym.Wrapper):
    """Every episode is the same, so there is no state to lose between two. SIGTERM comes at the step ``signal_at``."""

    def __init__(self, env, signal_at=None, discrete=False):
        super().__init__(env)
        self.signal_at, self.discrete, self.steps = signal_at, discrete, 0
        if discrete:
            self.action_space = gym.spaces.Discrete(2)

    def reset(self):
        self.env.seed(0)
        return self.env.reset()

    def step(self, action):
        self.steps += 1
        if self.steps == self.signal_at:
            os.kill(os.getpid(), signal.SIGTERM)
        return self.env.step(np.full(2, action) if self.discrete else action)


def bare_env(algorithm, signal_at=None):
    name = "TinyGoal-v0" if algorithm == "her" else "TinyBox-v0"
    is_discrete = algorithm in ("deepq", "acer", "acktr")
    if algorithm in ON_IMAGES:
        name, is_discrete = "TinyImage-v0", False
    return Repeating(gym.make(name), signal_at, is_discrete)


def env_for(algorithm, signal_at=None, monitor=None):
    from baselines.bench import Monitor

    env = Monitor(bare_env(algorithm, signal_at), monitor, allow_early_resets=True)
    return env if takes_single_env(algorithm) else vectorised([lambda: env])


def learn_old(algorithm, total, env, **options):
    """ppo1 and gail, called as their own scripts call them."""
    from baselines import logger
    from baselines.common import tf_util
    from baselines.ppo1 import pposgd_simple
    from baselines.ppo1.mlp_policy import MlpPolicy

    tf_util._PLACEHOLDER_CACHE.clear()
    options = {"gamma": 0.9, "lam": 0.9, "entcoeff": 0, "max_timesteps": total, **options}
    if algorithm == "ppo1":
        policy = functools.partial(MlpPolicy, hid_size=4, num_hid_layers=1)
        options.update(timesteps_per_actorbatch=20, clip_param=0.2, optim_epochs=1, optim_batchsize=10)
        return pposgd_simple.learn(env, policy, optim_stepsize=1e-2, **options)

    from baselines.gail import adversary, mlp_policy, trpo_mpi
    from baselines.gail.dataset.mujoco_dset import Dset

    def policy(name, ob_space, ac_space, reuse=False):
        return mlp_policy.MlpPolicy(name, reuse, ob_space=ob_space, ac_space=ac_space, hid_size=4, num_hid_layers=1)

    expert = Dset(np.ones((64, 3)), np.ones((64, 2)), randomize=False)
    options.update(g_step=1, d_step=1, save_per_iter=1, ckpt_dir=None, log_dir=logger.get_dir(), task_name="")
    options.update(timesteps_per_batch=20, max_kl=0.01, cg_iters=2)
    return trpo_mpi.learn(env, policy, adversary.TransitionClassifier(env, 4), expert, 0, False, None, **options)


def start(algorithm, path, total, signal_at=None, logs=None, formats=("csv",), run=(), **options):
    from baselines import logger

    # TensorFlow names its file after the second, and empties one of that name. No real restart is so quick.
    while "tensorboard" in formats and list(logs.parent.glob(f"*/tb/events.*.{int(time.time())}.*")):
        time.sleep(0.05)
    stopping = pytest.raises(SystemExit, match="143") if signal_at else contextlib.nullcontext()
    # deepq reads its chance of exploring in the same call that sets it, so threads would race.
    graph = new_graph(inter_op_parallelism_threads=-1) if algorithm == "deepq" else new_graph()
    with logger.scoped_configure(logs and str(logs), formats), graph:
        env = env_for(algorithm, signal_at, os.path.join(logger.get_dir(), "0.0"))
        with stopping, Run(path, resume=True, **dict(run)):
            if algorithm in ("ppo1", "gail"):
                return learn_old(algorithm, total, env, **options)
            return learn(algorithm, total, env=env, **options)
