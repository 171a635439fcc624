"""The parts of a description that Baselines' own networks lack, against their formulas in NumPy."""

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt.exporters import read_policy
from baselines_ckpt.network import Hints
from baselines_ckpt.network.description import heads, layers, records
from baselines_ckpt.network.description.schema import ActionBounds, Network, Observation
from baselines_ckpt.network.policy.sampling import sample

from . import runners
from .records import assert_close

RANDOM = np.random.RandomState(0)
ARRAYS = {
    "out/w": 2 * RANDOM.randn(5, 6).astype(np.float32),
    "out/b": RANDOM.randn(6).astype(np.float32),
    "filter/mean": RANDOM.randn(5),
    "filter/std": RANDOM.rand(5),
}
OBS = RANDOM.randn(7, 5).astype(np.float32)
SCORES = OBS @ ARRAYS["out/w"] + ARRAYS["out/b"]
MEAN, LOGSTD = SCORES[:, :3], SCORES[:, 3:]
LOW, HIGH = np.array([-2.0, 0.0, 1.0]), np.array([2.0, 1.0, 5.0])
RESCALED = {"action_bounds": ActionBounds.from_arrays(LOW, HIGH), "rescale_actions": True}
VECTOR = Observation((5,), "float32")


def save(head, observation=VECTOR, **more):
    network = Network(observation, head, policy=(layers.Dense("out/"),), **more)
    return baselines_ckpt.Checkpoint(ARRAYS, {"network": records.to_json(network)})


def stretched(action):
    return LOW + (np.clip(action, -1, 1) + 1) / 2 * (HIGH - LOW)


CASES = {
    "multi-discrete": (
        save(heads.MultiCategorical((2, 4))),
        {"action": np.stack([SCORES[:, :2].argmax(1), SCORES[:, 2:].argmax(1)], 1), "logits": SCORES},
    ),
    "multi-binary": (save(heads.Bernoulli()), {"action": (SCORES > 0).astype(np.int64), "logits": SCORES}),
    "split": (save(heads.SplitGaussian(), **RESCALED), {"action": stretched(MEAN), "mean": MEAN, "logstd": LOGSTD}),
    "squashed": (
        save(heads.SquashedGaussian(-1.0, 0.5), **RESCALED),
        {"action": stretched(np.tanh(MEAN)), "mean": MEAN, "logstd": np.clip(LOGSTD, -1, 0.5)},
    ),
}


@pytest.mark.parametrize("export", [runners.onnx, runners.torch, runners.pt2])
@pytest.mark.parametrize("name", CASES)
def test_head(name, export, tmp_path):
    weights, expected = CASES[name]
    assert_close(export(weights, tmp_path)(obs=OBS), expected)


@pytest.mark.parametrize("export", [runners.onnx, runners.torch, runners.pt2])
def test_named_inputs_a_filter_and_silu(export, tmp_path):
    shared = (layers.Standardise("filter/", 0.1), layers.ACTIVATIONS["silu"])
    step = export(save(heads.QValues(), Observation.with_goal(1, 2), shared=shared), tmp_path)
    filtered = (OBS - ARRAYS["filter/mean"]) / (ARRAYS["filter/std"] + 0.1)
    q = filtered / (1 + np.exp(-filtered)) @ ARRAYS["out/w"] + ARRAYS["out/b"]
    found = step(observation=OBS[:, :1], achieved_goal=OBS[:, 1:3], desired_goal=OBS[:, 3:])
    assert_close(found, {"action": q.argmax(1), "q": q})


def drawn(weights, **outputs):
    batch = {name: np.tile(row, (20_000, 1)) for name, row in outputs.items()}
    return sample(read_policy(weights, Hints()), batch, np.random.default_rng(0))


def test_choices_and_switches_are_drawn_with_their_probabilities():
    logits = np.log([0.2, 0.8, 0.1, 0.2, 0.3, 0.4])
    np.testing.assert_allclose(drawn(CASES["multi-discrete"][0], logits=logits).mean(0), [0.8, 2.0], atol=0.03)
    np.testing.assert_allclose(drawn(CASES["multi-binary"][0], logits=logits).mean(0), 1 / (1 + np.exp(-logits)), 0.06)


def test_a_drawn_action_is_squashed_and_then_rescaled():
    actions = drawn(CASES["squashed"][0], mean=np.full(3, 0.5), logstd=np.full(3, -1.0))
    normal = np.arctanh(2 * (actions - LOW) / (HIGH - LOW) - 1)
    np.testing.assert_allclose([normal.mean(0), normal.std(0)], [[0.5] * 3, [np.exp(-1)] * 3], atol=0.02)
