"""`compat.adopt` gives a package the old libraries, and leaves the rest of the process as it is."""

import pytest

from baselines_ckpt import CheckpointError, compat

from ..support import python
from .support import current_stack

MODELS = """
import numpy as np
import tensorflow as tf
from tensorflow.contrib.layers import fully_connected

INPUTS = tf.placeholder(tf.float32, (None, 3))


def head():
    return fully_connected(INPUTS, INPUTS.shape[1].value)


class Model:
    @property
    def total(self):
        with tf.Session() as session:
            return np.asscalar(session.run(tf.reduce_sum(INPUTS), {INPUTS: [[1, 2, 3]]}))
"""

SCRIPT = """
import multiprocessing, sys
from baselines_ckpt import compat

def in_worker():
    from my_lab import envs
    return envs.FLOAT is float, "tensorflow" in sys.modules

if __name__ == "__main__":
    compat.adopt("my_lab")
    from my_lab import models
    from tests.compat.support import assert_users_tensorflow_works

    print(models.head().name, models.Model().total)
    assert_users_tensorflow_works()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(in_worker))
"""


def test_an_adopted_package_builds_graphs_while_its_caller_stays_eager(tmp_path):
    pytest.importorskip("tensorflow")
    (tmp_path / "my_lab").mkdir()
    (tmp_path / "my_lab" / "__init__.py").write_text("")
    (tmp_path / "my_lab" / "models.py").write_text(MODELS)
    (tmp_path / "my_lab" / "envs.py").write_text("from numpy import float as FLOAT")
    (tmp_path / "train.py").write_text(SCRIPT)
    lines = python(tmp_path / "train.py").stdout.splitlines()
    assert lines[-2:] == ["fully_connected/Relu:0 6.0", "(True, False)"]


@current_stack
def test_adopting_too_late_warns():
    done = python("-c", "import json; from baselines_ckpt import compat; compat.adopt('json')")
    assert "call adopt before you import it" in done.stderr


@pytest.mark.parametrize("name", ["", "my-lab", "train.py", "labs/mine", ["my_lab"], "tensorflow"])
def test_what_is_no_package_of_the_users_is_refused(name):
    with pytest.raises(CheckpointError, match="cannot adopt"):
        compat.adopt(name)


def test_other_imports_warn_and_fail_as_they_do_without_us(tmp_path):
    (tmp_path / "dated.py").write_text("import warnings\nwarnings.warn('dated', DeprecationWarning, stacklevel=2)\n1/0")
    without = python("-c", "import sys; import dated", check=False, cwd=tmp_path)
    with_us = python("-c", "import baselines_ckpt; import dated", check=False, cwd=tmp_path)
    assert "DeprecationWarning: dated" in with_us.stderr
    assert with_us.stderr.replace("baselines_ckpt", "sys").count("File") == without.stderr.count("File")


def test_an_import_keeps_no_locals_alive():
    script = """
import gc, weakref, baselines_ckpt, numpy
gc.disable()
def work():
    frames = numpy.zeros(1)
    import json
    return weakref.ref(frames)
assert work()() is None
"""
    python("-c", script)
