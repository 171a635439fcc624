"""What real Baselines answered for each network and head, as record.py stored it.

To stay small, a record holds only names and shapes. The weights and the inputs come from the formulas here, which
NumPy promises not to change.
"""

import json
import zlib

import numpy as np

from baselines_ckpt import Checkpoint
from tests.support import ROOT

FOLDER = ROOT / "tests" / "data" / "export"
CARTPOLE = FOLDER / "cartpole.joblib"
BATCH = 3
#: Where episodes begin. The first row is never reset, and the others are at different times.
MASKS = np.array([[0, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0], [0, 1, 1], [0, 0, 0]], np.float32)
#: An input that is large and hardly varies, which float32 normalises badly.
STEADY_MEAN, STEADY_STD = 1000.123456789, 1e-3


def load(edition):
    return json.loads((FOLDER / f"{edition}.json").read_text(encoding="utf-8"))


def everything():
    return {**load("master"), **load("0.1.5")}


def weights(shapes, metadata=None):
    return Checkpoint({name: _variable(name, tuple(shape)) for name, shape in shapes.items()}, metadata)


def _variable(name, shape):
    random = np.random.RandomState(zlib.crc32(name.encode()))
    noise = np.asarray(random.normal(size=shape))
    scope, _, leaf = name.rpartition("/")
    if leaf == "count":
        return np.full(shape, 50.0)
    if leaf == "runningsum":
        return 50 * noise
    if leaf == "runningsumsq":  # the first variance is below Baselines' floor
        variance = np.linspace(1e-3, 9, noise.size).reshape(shape)
        return 50 * (np.square(_variable(name[:-2], shape) / 50) + variance)
    if scope.endswith(("ob_rms", "ret_rms")):
        statistic = np.asarray(noise if leaf == "mean" else np.linspace(4, 0.01, noise.size).reshape(shape))
        statistic.flat[0] = STEADY_MEAN if leaf == "mean" else STEADY_STD**2
        return statistic
    if leaf in ("w", "wx", "wh", "kernel", "weights"):
        return (1.2 * noise / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)
    return np.asarray(0.4 * noise + (leaf in ("gamma", "gx", "gh", "gc")), np.float32)


def observations(shape, dtype, steady=False):
    """A batch for each row of MASKS, wide enough to be clipped."""
    random, size = np.random.RandomState(0), (len(MASKS), BATCH, *shape)
    if dtype != "float32":
        return random.randint(256 if dtype == "uint8" else 7, size=size).astype(dtype)
    values = 4 * random.normal(size=size)
    if steady:
        values[..., 0] = STEADY_MEAN + STEADY_STD * values[..., 0]
    return values.astype(dtype)


def play(step, inputs, state_size=0):
    """Each output of ``step`` over the whole sequence. A recurrent policy is fed its own states."""
    state, answers = np.zeros((BATCH, state_size), np.float32), []
    for obs, mask in zip(observations(**inputs), MASKS if state_size else MASKS[:2]):
        answers.append(step(obs=obs, **({"state": state, "mask": mask} if state_size else {})))
        state = answers[-1].get("next_state")
    return {name: np.array([answer[name] for answer in answers]) for name in answers[0]}


def assert_close(found, expected):
    """The accuracy that the manual promises."""
    assert sorted(found) == sorted(expected)
    for name in expected:
        assert np.shape(found[name]) == np.shape(expected[name]), name
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-4, atol=1e-5, err_msg=name)


def ours(record):
    """The record's model as baselines_ckpt saves it."""
    return weights(record["shapes"], {"network": record["facts"]})


def stock(record):
    return weights(record["shapes"])


def check(step, record):
    assert_close(play(step, record["inputs"], record["state_size"]), record["outputs"])
