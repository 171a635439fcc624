"""Old code finds the NumPy of its day. On the legacy stack, these tests check themselves against NumPy 1.18."""

import pickle

import numpy
import pytest

import baselines_ckpt  # noqa: F401 (installs the import hook)

from .support import baselines


def as_old_code(expression):
    names = {"__name__": "baselines.example"}
    exec("import numpy as np, numpy.random", names)
    return eval(expression, names)


@pytest.mark.parametrize(
    "claim",
    [
        "(np.float, np.int, np.bool, np.object, np.str, np.long) == (float, int, bool, object, str, int)",
        "np.float_ is np.float64 and np.bool8 is np.bool_ and numpy.int is int",
        "np.Inf == -np.NINF == float('inf') and np.isnan(np.NaN)",
        "np.product([2, 3]) == 6 and np.alltrue([1, 1]) and np.trapz([1, 3]) == 2 and np.math.factorial(3) == 6",
        "np.asscalar(np.ones(1)) == 1 and np.cast['int8'](2.5) == 2 and np.asfarray([1]).dtype == float",
        "np.in1d([[1, 2]], [2]).tolist() == [False, True]",
        "np.array([1, 2], copy=False, ndmin=2).shape == (1, 2)",
        "np.array([[1], [1, 2]]).dtype == object and np.asarray([np.ones(2), 1.0]).shape == (2,)",
        "np.fromstring(b'ab', np.uint8).tolist() == [97, 98] and np.fromstring('1 2', sep=' ').tolist() == [1, 2]",
        "np.stack({1: [1], 2: [2]}.values()).shape == (2, 1) and np.hstack(map(np.ones, [1, 2])).shape == (3,)",
        "np.reshape([1, 2], newshape=(2, 1)).shape == (2, 1)",
        "issubclass(np.VisibleDeprecationWarning, Warning)",
    ],
)
def test_old_names_and_habits(claim):
    assert as_old_code(claim)


def test_arrays_are_plain_and_copied_only_when_asked():
    np, values = as_old_code("np"), numpy.ones(3)
    assert np.asarray(values) is values
    assert np.array(values, copy=False) is values
    assert pickle.dumps(np.array(values)) == pickle.dumps(values)
    with pytest.raises(ValueError):
        np.array([[1], [1, 2]], dtype=float)


def test_a_star_import_keeps_the_builtin_types():
    names = {"__name__": "baselines.example"}
    exec("from numpy import *\nfound = int('3'), bool(1), zeros(1).tolist(), Inf", names)
    assert names["found"] == (3, True, [0], float("inf"))


def test_prioritised_replay_computes_in_float64():
    pytest.importorskip("tensorflow")
    buffer = baselines("deepq.replay_buffer").PrioritizedReplayBuffer(2, alpha=0.6)
    buffer.add(0, 0, 0, 0, False)
    priorities = numpy.float32([3.3])
    buffer.update_priorities([0], priorities)
    buffer.add(0, 0, 0, 0, False)
    assert float(buffer._it_sum.sum()) == 2 * float(priorities[0]) ** 0.6
