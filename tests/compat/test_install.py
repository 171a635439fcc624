import pytest

from ..support import CHECKOUT, python
from .support import LEGACY, both_baselines, current_stack

pytest.importorskip("tensorflow")

INSTALL = "import baselines_ckpt.compat as compat; compat.install()\n"


def test_install_is_light_and_harmless_twice():
    script = """
import builtins, sys
before = builtins.__import__, list(sys.meta_path)
compat.install()
assert before == (builtins.__import__, sys.meta_path)
assert not {"tensorflow", "gym", "gymnasium", "torch", "baselines"} & set(sys.modules)
"""
    python("-c", INSTALL + script)


@pytest.mark.skipif(not LEGACY, reason="needs TensorFlow 1")
def test_idle_on_tensorflow_1():
    import builtins

    import gym
    import tensorflow

    from baselines_ckpt import compat

    compat.install()
    assert (compat.tf, compat.gym) == (tensorflow, gym)
    assert builtins.__import__.__module__ == "builtins"


@current_stack
@both_baselines
def test_install_reaches_modules_imported_before_it(master, tmp_path):
    script = f"""
from baselines import logger
{INSTALL}
logger.configure({str(tmp_path)!r}, ["tensorboard"])
logger.logkv("score", 1.5)
logger.dumpkvs()
import glob
(path,) = glob.glob({str(tmp_path)!r} + "/tb*/events*")
print([(v.tag, v.simple_value) for event in compat.tf.train.summary_iterator(path) for v in event.summary.value])
"""
    assert "[('score', 1.5)]" in python("-c", script, master=master).stdout


@current_stack
def test_post_import_hooks_see_adapted_modules_whenever_they_were_registered():
    script = f"""
import wrapt
seen = []
wrapt.register_post_import_hook(lambda module: seen.append(module.np.__name__), "baselines.deepq.replay_buffer")
{INSTALL}
wrapt.register_post_import_hook(lambda module: seen.append(module.np.__name__), "baselines.deepq.replay_buffer")
import baselines.deepq.replay_buffer
print(seen)
"""
    assert python("-c", script).stdout.count("baselines_ckpt.compat.old_numpy") == 2


@pytest.mark.master
def test_masters_own_tests_run(tmp_path):
    files = [f"{CHECKOUT}/baselines/{name}.py" for name in ("common/tests/test_tf_util", "ppo2/test_microbatches")]
    script = INSTALL + f"import pytest, sys; sys.exit(pytest.main(['-p', 'no:cacheprovider', *{files}]))"
    assert "3 passed" in python("-c", script, master=True, cwd=tmp_path, PYTHONDONTWRITEBYTECODE="1").stdout
