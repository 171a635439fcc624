import json

import numpy as np
import pytest

from baselines_ckpt import spaces
from baselines_ckpt.network.description import space_layers
from baselines_ckpt.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

HALF_OPEN = Box(np.float32([-np.inf, 0]), np.float32([np.inf, 0.5]))
PIXELS = Box(np.zeros((4, 3, 2), np.uint8), np.full((4, 3, 2), 255, np.uint8))
EVERY_KIND = Dict({"z": HALF_OPEN, "a": PIXELS, "b": Discrete(3, -1), "c": MultiDiscrete((2, 5)), "d": MultiBinary(4)})


def test_every_kind_comes_back_from_strict_json_in_its_order():
    again = spaces.from_json(json.loads(json.dumps(spaces.to_json(EVERY_KIND), allow_nan=False)))
    assert list(again.parts) == list("zabcd")
    assert [again.parts[name] for name in "bcd"] == [EVERY_KIND.parts[name] for name in "bcd"]
    for found, expected in [(again.parts["z"], HALF_OPEN), (again.parts["a"], PIXELS)]:
        assert found.dtype == expected.dtype
        np.testing.assert_array_equal([found.low, found.high], [expected.low, expected.high])


def test_the_spaces_in_released_saves_of_rllib_are_read():
    box = {"space": "Box", "shape": [2], "dtype": "float32"}
    actions = spaces.from_json({**box, "low": [None, 0.0], "high": [None, 0.5]})
    assert spaces.to_json(actions) == spaces.to_json(HALF_OPEN)
    assert str(spaces.from_json({"space": "Dict", "parts": {"a": box}})) == "Dict(a: Box([2]))"
    assert spaces.from_json({"space": "Discrete", "n": 3, "start": -1}) == Discrete(3, -1)
    assert spaces.from_json({"space": "MultiDiscrete", "nvec": [2, 5]}) == MultiDiscrete((2, 5))
    for kind in ("Tuple", "Dict", "MultiBinary"):
        with pytest.raises(spaces.UnknownSpace):
            spaces.from_json({"space": kind})


def test_a_discrete_in_a_released_save_of_stable_baselines_starts_at_zero():
    assert spaces.from_json({"type": "Discrete", "n": 3}) == Discrete(3, 0)


@pytest.mark.parametrize("change", [{"shape": [10**5, 10**5]}, {"shape": [0]}, {"dtype": "O"}, {"low": [1, 2, 3]}])
def test_a_box_that_cannot_be_is_refused(change):
    with pytest.raises(ValueError):
        spaces.from_json({**spaces.to_json(HALF_OPEN), **change})


def test_a_multi_discrete_is_one_hot_for_a_network_but_not_as_part_of_a_flattened_dict():
    assert space_layers.width(MultiDiscrete((2, 5))) == 7
    assert spaces.flat_size(EVERY_KIND) == 2 + 24 + 3 + 2 + 4
