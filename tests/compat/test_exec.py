"""`baselines-ckpt exec` runs a program as `python` does, with the libraries of 2018."""

import json
import multiprocessing
import signal
import subprocess
import sys
import textwrap

import pytest

import baselines_ckpt

from ..support import environment, python
from .support import current_stack

OLD_NUMPY = "import numpy as np\nIS_OLD = hasattr(np, 'asscalar')\n"
SELF_PORTRAIT = """
import atexit, json, os, sys
main = sys.modules["__main__"]
atexit.register(lambda: print(sys.modules["__main__"] is main, vars(main) is globals()))
print(json.dumps([__name__, __package__, os.path.abspath(__file__), os.path.abspath(sys.path[0]), sys.argv[1:]]))
print(os.path.abspath(sys.argv[0]), sorted(name for name in globals() if name.startswith("__")))
sys.exit(7)
"""


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write


@pytest.fixture
def run(tmp_path):
    """Run exec in the test's folder, with that folder's site-packages on the path."""

    def run(*arguments, check=True):
        folders = [environment()["PYTHONPATH"], str(tmp_path / "site-packages")]
        path = (";" if sys.platform == "win32" else ":").join(folders)
        return python("-m", "baselines_ckpt", "exec", *arguments, check=check, cwd=tmp_path, PYTHONPATH=path)

    return run


@pytest.mark.parametrize("program", [["my lab/träin.py"], ["-m", "lab.train"], ["-m", "lab"], ["lab"]])
def test_the_program_sees_what_python_shows_it(program, write, run, tmp_path):
    for name in ("my lab/träin.py", "lab/train.py", "lab/__main__.py"):
        write(name, SELF_PORTRAIT)
    write("lab/__init__.py", "")
    arguments = [*program, "--save", "--resume", "-h", "--", "-m", "two words"]
    plain = python(*arguments, check=False, cwd=tmp_path)
    ours = run(*arguments, check=False)
    assert plain.returncode == 7
    assert (ours.returncode, ours.stdout, ours.stderr) == (plain.returncode, plain.stdout, plain.stderr)


@pytest.mark.parametrize(
    "source",
    ["import helper", "raise BrokenPipeError", "raise KeyboardInterrupt", "exit('why')", "def", "import warns"],
)
def test_errors_and_warnings_read_as_they_do_under_python(source, write, run, tmp_path):
    script = write("train.py", source)
    write("helper.py", "import numpy\nimport not_installed")
    write("warns.py", "import warnings\nwarnings.warn('old', DeprecationWarning, stacklevel=2)")
    plain = python(script, check=False, cwd=tmp_path)
    ours = run(script, check=False)
    assert plain.stderr
    assert (ours.returncode, ours.stderr) == (plain.returncode, plain.stderr)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "name the program"),
        (["missing.py"], "cannot open the script"),
        (["-m", "train.py"], "leave out -m"),
        (["-m", "missing.train"], "no module named missing"),
        (["--adopt", "missing", "train.py"], "no module named missing"),
        (["--adopt", "pybullet-envs", "train.py"], "as you would import it"),
        (["--adopt", "numpy", "train.py"], "name the code that imports it"),
        (["--resume", "train.py"], "--resume needs --save_path"),
        (["--save_path", "train.py/model", "train.py"], "train.py"),
    ],
)
def test_bad_input_is_refused_before_the_program_starts(arguments, message, write, run):
    write("train.py", "print('started')")
    done = run(*arguments, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@current_stack
def test_own_and_adopted_code_is_old_in_every_kind_of_worker_and_libraries_are_not(write, run):
    for name in ("helper.py", "site-packages/adopted/inner.py", "site-packages/library.py"):
        write(name, OLD_NUMPY)
    write("site-packages/sitecustomize.py", "import sys\nsys.customised = True")
    write(
        "train.py",
        """
        import json, multiprocessing, subprocess, sys
        import numpy as np

        AT_IMPORT = hasattr(np, "asscalar")

        def report():
            import adopted.inner, helper, library
            return [AT_IMPORT, helper.IS_OLD, adopted.inner.IS_OLD, library.IS_OLD, sys.customised]

        if __name__ == "__main__" and sys.argv[1:]:
            print(json.dumps(report()))
        elif __name__ == "__main__":
            found = {"subprocess": json.loads(subprocess.check_output([sys.executable, sys.argv[0], "child"]))}
            for method in multiprocessing.get_all_start_methods():
                with multiprocessing.get_context(method).Pool(1) as pool:
                    found[method] = pool.apply(report)
            print(json.dumps({"main": report(), **found}))
        """,
    )
    found = json.loads(run("--adopt", "adopted", "train.py").stdout)
    assert {"main", "subprocess", "spawn"} <= set(found)
    assert found == {where: [True, True, True, False, True] for where in found}


def test_an_array_of_one_element_is_a_number_and_has_its_old_methods(write, run):
    write(
        "train.py",
        """
        import math, subprocess, sys
        import numpy as np
        import pytest

        one = np.array([[2.5]])
        assert (float(one), int(one), complex(one), math.floor(one), "%.1f" % one) == (2.5, 2, 2.5, 2, "2.5")
        for dtype, stored in (np.float32, 2.5), (np.uint8, 2):
            buffer = np.zeros(2, dtype)
            buffer[0] = one
            assert buffer.tolist() == [stored, 0] and type(buffer) is np.ndarray
        with pytest.raises(ValueError):
            buffer[0] = np.ones(2)
        with pytest.raises(TypeError):
            float(np.ones(0))
        with pytest.raises(TypeError):
            np.ndarray.anything = 1

        square = np.uint16([[1, 2], [3, 4]])
        square.itemset(1, 5)
        square.itemset((1, 0), 6)
        assert square.ptp(axis=0).tolist() == [5, 1] and square.newbyteorder()[0, 0] == 256
        assert buffer.tostring() == bytes([2, 0])
        assert not np.float64(1) == [] and np.ones(1) and not np.zeros(1)
        if not sys.argv[1:]:
            subprocess.check_call([sys.executable, __file__, "child"])
        """,
    )
    run("train.py")


def test_the_standard_library_has_its_old_names(write, run):
    write(
        "train.py",
        """
        import inspect
        from collections import Iterable, Mapping

        assert isinstance({}, Mapping) and not isinstance(1, Iterable)
        spec = inspect.getargspec(lambda a, b=1, **c: 0)
        assert (spec.args, spec.varargs, spec.keywords, spec.defaults) == (["a", "b"], None, "c", (1,))
        """,
    )
    run("train.py")


@current_stack
def test_a_hint_follows_the_traceback_in_every_kind_of_worker(write, run):
    write("site-packages/library.py", "import numpy\ndef fail():\n    numpy.float")
    write(
        "train.py",
        """
        import multiprocessing, subprocess, sys, threading
        from library import fail

        if __name__ == "__main__":
            if not sys.argv[1:]:
                subprocess.call([sys.executable, sys.argv[0], "child"])
                kinds = [multiprocessing.get_context(each).Process for each in multiprocessing.get_all_start_methods()]
                for kind in [*kinds, threading.Thread]:
                    worker = kind(target=fail)
                    worker.start()
                    worker.join()
            fail()
        """,
    )
    reports = run("train.py", check=False).stderr.split("Traceback")[1:]
    assert len(reports) == len(multiprocessing.get_all_start_methods()) + 3
    assert all(report.count("add --adopt library\n") == 1 for report in reports)


OWN_LOOP = """
import sys, threading, time
import tensorflow as tf

def train():
    with tf.Graph().as_default(), tf.Session() as small:
        small.run(tf.Variable(0, name="other").initializer)
    weights = tf.get_variable("weights", initializer=[1.0, 2.0])
    with tf.Session() as session:
        session.run(weights.initializer)
        session.run(weights.assign_add([1.0, 1.0]))
        print("trained", flush=True)
        time.sleep(float(sys.argv[1]))

modes = []
thread = threading.Thread(target=lambda: modes.append(tf.executing_eagerly()))
thread.start()
thread.join()
assert modes == [False] and tf.__version__.startswith("1.15")
train()
"""


def test_a_program_with_no_env_is_saved_at_its_end_and_replaces_nothing(write, run, tmp_path):
    pytest.importorskip("tensorflow")
    baselines_ckpt.write(tmp_path / "model.ckpt", {"precious": [5.0]})
    done = run("--save_path=model.ckpt", write("train.py", OWN_LOOP), "0")
    assert "is kept as" in done.stderr
    assert baselines_ckpt.read(tmp_path / "model.ckpt")["weights"].tolist() == [2, 3]
    assert list(baselines_ckpt.read(tmp_path / "model.earlier-1.ckpt")) == ["precious"]


def test_a_program_with_no_env_is_saved_on_sigterm(write, tmp_path):
    pytest.importorskip("tensorflow")
    script = write("train.py", OWN_LOOP)
    command = [sys.executable, "-m", "baselines_ckpt", "exec", "--save_path=model", str(script), "300"]
    with subprocess.Popen(command, env=environment(), cwd=tmp_path, stdout=subprocess.PIPE) as process:
        assert b"trained\n" in process.stdout
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert baselines_ckpt.read(tmp_path / "model")["weights"].tolist() == [2, 3]


@pytest.mark.master
def test_the_flags_of_a_run_resume_baselines_own_command(tmp_path):
    pytest.importorskip("tensorflow")
    ours = ["-m", "baselines_ckpt", "exec", "--save_path=model", "--save_every=16", "--resume"]
    theirs = ["-m", "baselines.run", "--alg=ppo2", "--env=CartPole-v1", "--nsteps=16", "--log_path=logs"]
    python(*ours, *theirs, "--num_timesteps=32", master=True, cwd=tmp_path)
    second = python(*ours, *theirs, "--num_timesteps=48", master=True, cwd=tmp_path)
    assert "Resuming from" in second.stdout
    assert baselines_ckpt.read(tmp_path / "model").step == 48
