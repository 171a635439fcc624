"""Dict observations in TensorFlow, which shares no test environment with the libraries that save them."""

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import Checkpoint

from . import tensorflow_runners

WEIGHT = np.float32(np.random.default_rng(0).normal(size=(6, 3)))


def saved(parts, size, **more):
    observation = {"shape": [size], "dtype": "float32", "parts": parts}
    record = {"observation": observation, "scope": "", "head": "q", "shared": [], "policy": [["dense", "q/"]], **more}
    return Checkpoint({"q/w": WEIGHT, "q/b": np.zeros(3, "f4")}, {"network": record})


def test_each_part_has_its_layers_and_a_mask_rules_actions_out(tmp_path):
    chains = [[["one_hot", 4]], [["divide", 255.0]]]
    parts = [["gear", [], "int64"], ["camera", [1, 2, 1], "uint8"]]
    weights = saved(parts, 3, shared=[["per_part", chains]], masks_actions=True)
    step = tensorflow_runners.frozen_graph(baselines_ckpt.export(weights, tmp_path / "policy.pb"))
    found = step(gear=[2], camera=np.reshape([255, 51], (1, 1, 2, 1)), action_mask=[[1, 0, 1]])
    expected = np.array([0, 0, 1, 0, 1, 0.2]) @ WEIGHT
    np.testing.assert_allclose(found["q"][0], [expected[0], -1e8, expected[2]], rtol=1e-5)


def test_a_converted_graph_needs_the_achieved_goal_that_its_policy_reads(tmp_path):
    weights = saved([["observation", 3], ["achieved_goal", 1], ["desired_goal", 2]], 6)
    source = baselines_ckpt.write(tmp_path / "goal.safetensors", weights)
    step = tensorflow_runners.by_names(tensorflow_runners.restored(baselines_ckpt.convert(source, tmp_path / "g.ckpt")))
    inputs = {"observation": [[1, 2, 3]], "desired_goal": [[5, 6]]}
    np.testing.assert_allclose(step(achieved_goal=[[4]], **inputs)["q"][0], np.arange(1, 7) @ WEIGHT, rtol=1e-5)
    with pytest.raises(tensorflow_runners.tf.errors.InvalidArgumentError, match="achieved_goal"):
        step(**inputs)
