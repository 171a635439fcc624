import copy
import json
import pickle
from collections import OrderedDict

import numpy as np
import pytest

from .support import gym, module, stand_in_only

spaces = gym.spaces
seeding = module("gym.utils.seeding")


@pytest.mark.parametrize("seed, numbers", [(0, [624, 334, 70]), (1, [957, 976, 708]), (2**70 + 5, [954, 79, 663])])
def test_a_seed_is_hashed(seed, numbers):
    generator, used = seeding.np_random(seed)
    assert generator.randint(1000, size=3).tolist() == numbers
    assert used == seed % 2**64


def test_hashes():
    assert seeding.hash_seed(3) == 1165634642309525307
    assert seeding.hash_seed(3, max_bytes=4) == 146779963
    assert seeding.create_seed("ab") == 17012074407778935393


def test_a_drawn_seed_gives_the_same_numbers_again():
    generator, seed = seeding.np_random()
    assert generator.rand() == seeding.np_random(seed)[0].rand()


@pytest.mark.parametrize("seed", [-1, 1.5, "1"])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(gym.error.Error, match="non-negative integer"):
        seeding.np_random(seed)


@pytest.mark.parametrize(
    "space, sample",
    [
        (spaces.Box(-1, 1, (2,)), np.float32([0.61478084, 0.029000144])),
        (spaces.Box(0, 255, (3,), np.uint8), [206, 131, 48]),
        (spaces.Box(-5, 5, (3,), np.int32), [3, 0, -3]),
        (spaces.Discrete(100), 61),
        (spaces.MultiDiscrete([10, 20]), [8, 10]),
        (spaces.MultiBinary(5), [1, 1, 1, 0, 0]),
        (spaces.Tuple((spaces.Discrete(100), spaces.Discrete(9))), (61, 0)),
        (spaces.Dict(b=spaces.Discrete(100), a=spaces.Discrete(9)), {"a": 0, "b": 61}),
    ],
    ids=repr,
)
def test_seeded_samples_also_of_copies(space, sample):
    space.seed(1)
    for each in copy.deepcopy(space), pickle.loads(pickle.dumps(space)), space:
        assert each == space
        drawn = each.sample()
        np.testing.assert_equal(drawn, sample)
        assert drawn in each


@pytest.mark.parametrize(
    "space, value, is_inside",
    [
        (spaces.Box(-1, 1, (1,)), np.float64([0.5]), True),
        (spaces.Box(-1, 1, (1,)), [1], True),
        (spaces.Box(-1, 1, (1,)), [1.5], False),
        (spaces.Box(-1, 1, (1,)), [0, 0], False),
        (spaces.Discrete(2), np.uint64(1), True),
        (spaces.Discrete(2), np.array(1), True),
        (spaces.Discrete(2), np.array([1]), False),
        (spaces.Discrete(2), 1.0, False),
        (spaces.Discrete(2), 2, False),
        (spaces.MultiDiscrete([2, 3]), np.float32([1, 2]), True),
        (spaces.MultiDiscrete([2, 3]), [2, 2], False),
    ],
)
def test_contains(space, value, is_inside):
    assert space.contains(value) == is_inside


def test_a_discrete_space_gives_plain_integers():
    space = spaces.Discrete(1)
    assert json.dumps([space.n, space.sample()]) == "[1, 0]"


def test_bounds_are_not_checked():
    assert spaces.Box(1, -1, (1,)).low == [1]
    assert spaces.Box(0, 256, (1,), np.uint8).dtype == np.uint8


def test_a_space_of_ones_own():
    class Pair(gym.Space):
        def __init__(self):
            self.shape = (2,)

    assert spaces.Tuple([Pair()])[0].shape == (2,)
    assert not isinstance(spaces.Discrete(2), Pair)


def test_order_of_keys():
    b_first = [("b", spaces.Discrete(2)), ("a", spaces.Discrete(3))]
    assert repr(spaces.Dict(dict(b_first))) == "Dict(a:Discrete(3), b:Discrete(2))"
    assert list(spaces.Dict(**dict(b_first)).spaces) == ["a", "b"]
    assert list(spaces.Dict(b_first).spaces) == ["b", "a"]
    assert list(spaces.Dict(OrderedDict(b_first)).spaces) == ["b", "a"]
    assert isinstance(spaces.Dict(b_first).spaces, OrderedDict)


def test_flattening():
    pair = spaces.Tuple((spaces.Discrete(3), spaces.Box(0, 9, (1, 2), np.float64)))
    space = spaces.Dict(pair=pair, counts=spaces.MultiDiscrete([5, 5]), bits=spaces.MultiBinary(2))
    value = {"pair": (1, np.array([[7.0, 8.0]])), "counts": np.array([4, 2]), "bits": np.array([1, 0])}
    flat = spaces.flatten(space, value)
    assert flat.tolist() == [1, 0, 4, 2, 0, 1, 0, 7, 8]
    assert spaces.flatdim(space) == 9
    assert spaces.flatten(pair, value["pair"]).dtype == np.float32
    np.testing.assert_equal(spaces.unflatten(space, flat), value)


@stand_in_only
def test_gymnasiums_spaces_count_as_ours():
    import gymnasium

    theirs = gymnasium.spaces.Discrete(2)
    assert isinstance(theirs, spaces.Discrete) and isinstance(theirs, gym.Space)
    assert not isinstance(theirs, spaces.Box)
