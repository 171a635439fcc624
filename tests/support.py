"""Helpers that the tests of every layer share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
FORMATS = ["joblib", "ckpt", "safetensors"]


def _checkout():
    """The clone of Baselines master, or None. An empty BASELINES_CHECKOUT runs the tests without one."""
    named = os.environ.get("BASELINES_CHECKOUT")
    folder = os.path.abspath(os.path.expanduser(named or "~/baselines"))
    if named != "" and os.path.isfile(os.path.join(folder, "baselines", "run.py")):
        return folder
    if named:
        raise pytest.UsageError(f"BASELINES_CHECKOUT names {folder}, which is no clone of Baselines master")
    return None


CHECKOUT = _checkout()
#: Values for ``master`` below, to run a test on both Baselines.
EDITIONS = [pytest.param(False, id="0.1.5"), pytest.param(True, id="master", marks=pytest.mark.master)]
WINDOWS = sys.platform == "win32"
posix_only = pytest.mark.skipif(WINDOWS, reason="it needs POSIX's signals, forks, limits, links or file names")


def posix_names(*names):
    """Parameters that Windows does not allow in a file's name."""
    return [pytest.param(name, marks=posix_only) for name in names]


def environment(master=False, **variables):
    """A child's environment. It finds Baselines master if asked to, and otherwise the installed 0.1.5."""
    path = ([CHECKOUT] if master else []) + [str(ROOT)]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(path), **variables}


def python(*arguments, master=False, check=True, cwd=None, **variables):
    """Run a fresh interpreter and return the finished process, with its output as text."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=environment(master, **variables),
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )
    if check:
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-6000:]
    return done


def assert_same(found, expected):
    """Names, shapes, dtypes and bits agree."""
    assert sorted(found) == sorted(expected)
    for name in expected:
        one, other = np.asarray(found[name]), np.asarray(expected[name])
        assert (one.shape, one.dtype) == (other.shape, other.dtype), name
        assert one.tobytes() == other.tobytes(), name


def tensorflow_reads(prefix):
    import tensorflow as tf

    reader = tf.compat.v1.train.NewCheckpointReader(str(prefix))
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}
