"""Hold an exported policy against what RLlib did, within the tolerance of docs/export.md."""

import warnings

import numpy as np

from baselines_ckpt.network import Hints, recognise

TOLERANCE = {"atol": 1e-5, "rtol": 1e-4}


def assert_acts_alike(weights, answers, runner, folder):
    """Play RLlib's observations one by one. Return the assumptions that export made."""
    policy = recognise(weights, Hints())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "assuming that")
        step = runner(weights, folder)
    state = np.zeros((1, policy.state_size), np.float32)
    for time, start in enumerate(answers["start"]):
        inputs = {}
        for port in policy.observation_inputs:
            inputs[port.name] = answers[f"in/{port.name}"][time : time + 1].astype(port.dtype)
        if policy.state_size:
            inputs.update(state=state, mask=np.float32([start]))
        outputs = step(**inputs)
        state = outputs.get("next_state")

        model_output = [outputs[name][0] for name in ("logits", "q", "mean", "logstd") if name in outputs]
        expected = answers["model_output"][time]
        if policy.algorithm == "SAC" and policy.network.rescale_actions:  # its distribution clips the model's logstd
            mean, logstd = np.split(expected, 2)
            expected = np.concatenate([mean, logstd.clip(-5, 2)])
        np.testing.assert_allclose(np.concatenate(model_output), expected, **TOLERANCE)
        np.testing.assert_allclose(outputs["action"][0], answers["action"][time], **TOLERANCE)
        assert ("value" in outputs) == ("value" in answers)
        if "value" in answers:
            np.testing.assert_allclose(outputs["value"][0], answers["value"][time], **TOLERANCE)
    return policy.assumptions
