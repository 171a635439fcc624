"""TensorFlow starts in silence, unless the user has asked to hear it."""

import pytest

from ..support import WINDOWS, python

SHOW_LEVEL = "import os; print(os.environ.get('TF_CPP_MIN_LOG_LEVEL'))"


@pytest.fixture(autouse=True)
def no_level(monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")


def execute(source, folder, **variables):
    (folder / "script.py").write_text(source)
    return python("-m", "baselines_ckpt", "exec", "script.py", cwd=folder, **variables)


@pytest.mark.skipif(WINDOWS, reason="under Wine, TensorFlow prints a note on oneDNN all the same")
def test_exec_starts_a_session_in_silence(tmp_path):
    if pytest.importorskip("tensorflow").__version__.startswith("1."):
        pytest.skip("TensorFlow 1.15 warns in Python of the script's own calls")
    done = execute("import tensorflow as tf; print(tf.Session().run(tf.constant(3)))", tmp_path)
    assert (done.stdout, done.stderr) == ("3\n", "")


@pytest.mark.parametrize("variable, level", [("TF_CPP_MIN_LOG_LEVEL", "1"), ("TF_CPP_MAX_VLOG_LEVEL", "None")])
def test_the_users_level_holds(variable, level, tmp_path):
    assert execute(SHOW_LEVEL, tmp_path, **{variable: "1"}).stdout.strip() == level
