"""What the benchmarks share. Memory figures need Linux."""

import contextlib
import gc
import multiprocessing
import re
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

FORMATS = ["joblib", "ckpt", "safetensors"]
ATARI = (84, 84, 4)


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def medians(actions, rounds):
    """Median seconds of each action after one warm-up. They take turns, so that a slow spell hits them alike."""
    seconds = [[timed(action)[0] for action in actions] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*seconds)]


def memory(field="VmRSS"):
    gc.collect()
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak_growth(action):
    """How far this process's memory rises during the action."""
    before = memory()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    action()
    return memory("VmHWM") - before


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@contextlib.contextmanager
def ppo2(network, shape):
    """A model of Baselines master and its session, with every variable random, as after training."""
    sys.modules["mpi4py"] = None  # with it, ppo2 copies its weights into the graph, which slows stock down
    import numpy as np

    import baselines_ckpt
    from baselines_ckpt.compat import gym, tf

    tf.logging.set_verbosity(tf.logging.ERROR)
    from baselines import logger
    from baselines.common.policies import build_policy
    from baselines.ppo2.model import Model

    logger.configure(format_strs=[])
    env = gym.Env()
    env.observation_space = gym.spaces.Box(0, 255, shape, np.uint8 if len(shape) == 3 else np.float32)
    env.action_space = gym.spaces.Discrete(6)
    sizes = {"nbatch_act": 1, "nbatch_train": 1, "nsteps": 1, "ent_coef": 0.0, "vf_coef": 0.5, "max_grad_norm": 0.5}
    with tf.Graph().as_default(), tf.Session() as session:
        model = Model(
            policy=build_policy(env, network), ob_space=env.observation_space, ac_space=env.action_space, **sizes
        )
        random = np.random.RandomState(0)
        shapes = {name: array.shape for name, array in baselines_ckpt.capture(model).items()}
        model.load({name: np.asarray(random.normal(size=shape), "f4") for name, shape in shapes.items()})
        yield model, session


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print()
