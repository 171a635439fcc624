import numpy as np
import pytest

from baselines_ckpt import Checkpoint, CheckpointError
from baselines_ckpt.network import roles


def test_names_lose_their_output_index_and_keep_their_order():
    assert list(Checkpoint({"z:0": 1.0, "a": [1, 2]})) == ["z", "a"]


@pytest.mark.parametrize(
    "arrays, cause",
    [
        ({"a": 1, "a:0": 2}, "two arrays"),
        ({3: 1}, "cannot name"),
        ({"": 1}, "cannot name"),
        ({"a": "text"}, "numeric"),
        ({"a": None}, "numeric"),
        ({"a": [[1], [1, 2]]}, "numeric"),
    ],
)
def test_what_cannot_be_saved_is_refused(arrays, cause):
    with pytest.raises(CheckpointError, match=cause):
        Checkpoint(arrays)


def test_unnamed_weights_sort_in_their_own_order():
    weights = Checkpoint.unnamed(np.arange(12))
    assert not weights.named
    assert sorted(weights) == list(weights)
    assert Checkpoint({"a": 1}).named


@pytest.mark.parametrize(
    "name, role, original",
    [
        ("ppo2_model/pi/mlp_fc0/w", "policy", None),
        ("ppo2_model/pi/mlp_fc0/w/Adam_1", "optimizer", None),
        ("beta1_power_1", "optimizer", None),
        ("KFAC/stats_step", "optimizer", None),
        ("acer_model/pi/w/ExponentialMovingAverage", "optimizer", "acer_model/pi/w"),
        ("deepq/target_q_func/mlp_fc0/w", "optimizer", "deepq/q_func/mlp_fc0/w"),
        ("deepq/eps", "policy", None),
        ("oldpi/obfilter/count", "optimizer", "pi/obfilter/count"),
        ("adaptive_param_noise_actor/dense/bias", "optimizer", "actor/dense/bias"),
        ("ddpg/target/Q/_0/kernel", "optimizer", "ddpg/main/Q/_0/kernel"),
        ("ddpg/o_stats/mean", "normalisation", None),
        ("ob_rms/std", "normalisation", None),
        ("ppo2_model/runningsumsq", "normalisation", None),
    ],
)
def test_roles(name, role, original):
    assert (roles.role(name), roles.original_of(name)) == (role, original)


@pytest.mark.parametrize(
    "key, recorded, expected",
    [
        *(("step", good, int(good)) for good in (0, 7, 1e6, np.int64(3))),
        *(("step", bad, None) for bad in ("7", -1, True, 1.5, 10**30, 1e30, float("inf"), float("nan"), None, [1])),
        *(("score", good, float(good)) for good in (-21, 0.5, np.float32(2), float("inf"))),
        *(("score", bad, None) for bad in ("1", True, 10**400, float("nan"), {})),
        ("algorithm", "ppo2", "ppo2"),
        *(("algorithm", bad, None) for bad in (3, ["ppo2"], "", "a\nb", "a" * 1000)),
    ],
)
def test_metadata_is_kept_as_it_is_but_offered_only_if_it_makes_sense(key, recorded, expected):
    weights = Checkpoint({"w": 1}, {key: recorded})
    found = getattr(weights, key)
    assert (found, type(found)) == (expected, type(expected)) and weights.metadata[key] is recorded


def test_equality_is_of_names_shapes_dtypes_and_bits():
    arrays = {"w": np.array([1, np.nan]), "b": np.zeros(2)}
    weights = Checkpoint(arrays)
    assert weights == Checkpoint({"b": np.zeros(2), "w": arrays["w"].copy()}, {"step": 1}) and weights == arrays
    for other in (np.ones(2), np.zeros((1, 2)), np.zeros(2, "i8"), "text"):
        assert weights != {**arrays, "b": other}
    assert weights != {"w": arrays["w"]} and weights != 3
