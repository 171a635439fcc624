"""These tests run on gym 0.15.7 itself on the legacy stack, and on the stand-in on the current one.

So each expected value is gym's own answer, but for tests marked `stand_in_only`.
"""

import importlib
import importlib.util
import sys

import pytest

from baselines_ckpt.compat import installed_gym

IS_STAND_IN = not installed_gym.is_used()
if not IS_STAND_IN and sys.version_info >= (3, 8):
    pytest.skip("Baselines uses a later gym here", allow_module_level=True)
pytest.importorskip("gymnasium" if IS_STAND_IN else "gym")

stand_in_only = pytest.mark.skipif(not IS_STAND_IN, reason="gym 0.15.7 itself cannot do this")


def module(name):
    """What old code gets for `import name`."""
    if IS_STAND_IN:
        name = name.replace("gym", "baselines_ckpt.compat.old_gym", 1)
    return importlib.import_module(name)


def needs(package):
    return pytest.mark.skipif(not importlib.util.find_spec(package), reason=f"{package} is not installed")


gym = module("gym")
needs_atari = needs("ale_py" if IS_STAND_IN else "atari_py")
