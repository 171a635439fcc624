"""Odd settings beside stable-baselines' arrays. The tests of its recogniser read that library's own saves."""

import base64
import json
import pickle

import numpy as np
import pytest

from .test_kinds import Writes, dumped, opened, zipped

ARRAYS = {"model/pi/w:0": np.ones((2, 2), np.float32)}
SETTINGS = {"policy": None, "noptepochs": 4}


def as_zip(data):
    return zipped({"data": data, "parameters": dumped(np.savez, **ARRAYS), "parameter_list": json.dumps(list(ARRAYS))})


def test_no_code_in_the_settings_runs(tmp_path):
    code = Writes(tmp_path / "made")
    serialized = {":serialized:": base64.b64encode(pickle.dumps(code)).decode()}
    keys = ["policy", "policy_kwargs", "observation_space", "learning_rate"]
    in_zip = as_zip(json.dumps({**SETTINGS, **dict.fromkeys(keys, serialized)}))
    in_pickle = pickle.dumps(({**SETTINGS, **dict.fromkeys(keys, code)}, ARRAYS))
    for content in (in_zip, in_pickle):
        assert opened(tmp_path, content).metadata["stable_baselines"]["hyperparameters"] == {"noptepochs": 4}
    assert not (tmp_path / "made").exists()


def test_a_setting_that_is_cyclic_or_huge_is_left_out(tmp_path):
    cyclic, huge = [], [0]
    cyclic.append(cyclic)
    for _ in range(9):
        huge = [huge] * 100
    odd = {"cyclic": cyclic, "huge": huge, "long": 10**5000, "gamma": np.float32(0.5)}
    weights = opened(tmp_path, pickle.dumps(({**SETTINGS, **odd}, ARRAYS)))
    assert weights.metadata["stable_baselines"]["hyperparameters"] == {"noptepochs": 4, "gamma": 0.5}


@pytest.mark.parametrize("data", ["{", "[]", json.dumps({"policy": {":serialized:": "gAM="}})])
def test_the_arrays_read_although_the_settings_are_damaged(tmp_path, data):
    weights = opened(tmp_path, as_zip(data))
    assert list(weights) == ["model/pi/w"]
    assert weights.left_out == ("data",)
