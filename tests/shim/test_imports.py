import pytest

from ..support import EDITIONS, python

BUILD = """
import sys
from baselines_ckpt import read, run

model = run.main(["--env=CartPole-v1", "--num_timesteps=0"])
print("FORMAT", read(model.save("m")).format)
"""


def test_the_import_is_light_and_harmless_twice():
    script = """if True:
        import importlib, sys, baselines_ckpt
        finders = list(sys.meta_path)
        importlib.reload(baselines_ckpt)
        assert sys.meta_path == finders
        print(sorted({"tensorflow", "gym", "gymnasium", "torch", "ray", "onnx", "baselines"} & set(sys.modules)))
    """
    assert python("-c", script).stdout == "[]\n"


@pytest.mark.parametrize("master", EDITIONS)
def test_the_import_may_come_after_baselines(tmp_path, master):
    # On TensorFlow 2 most of Baselines cannot be imported first, but its logger and tf_util can.
    first = "import sys, baselines.logger\nif sys.version_info < (3, 8): import baselines.ppo2.ppo2"
    first += ", baselines.ppo2.model, baselines.run" if master else ""
    done = python("-c", first + BUILD, master=master, cwd=tmp_path, BASELINES_CKPT_SAVE_FORMAT="ckpt")
    assert "FORMAT ckpt" in done.stdout
    assert (tmp_path / "m.ckpt.meta").exists()
