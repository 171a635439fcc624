"""The stand-in's layers are TensorFlow 1.15's, and what it lacks is named."""

import importlib.util
import json
import operator
from pathlib import Path

import numpy as np
import pytest

from baselines_ckpt import compat

from ..support import python
from .support import current_stack

pytest.importorskip("tensorflow")
cloudpickle = pytest.importorskip("cloudpickle")
compat.install()  # importing Baselines would, but `as_baselines` only borrows its name

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected" / "tensorflow" / "layers.json").read_text())


@pytest.fixture(scope="module")
def built():
    output = python("-m", "baselines_ckpt", "exec", HERE / "layers.py").stdout
    return json.loads(output[output.index("{") :])


@pytest.mark.parametrize("case", EXPECTED)
def test_layers_have_the_variables_and_outputs_of_tensorflow_1(built, case):
    assert built[case]["variables"] == EXPECTED[case]["variables"]
    assert built[case]["updates"] == EXPECTED[case]["updates"]
    np.testing.assert_allclose(built[case]["output"], EXPECTED[case]["output"], rtol=1e-4, atol=1e-5)


def as_baselines(code):
    names = {"__name__": "baselines.example"}
    exec(code, names)
    return names


@current_stack
@pytest.mark.parametrize(
    "code, error, message",
    [
        ("import tensorflow as tf; tf.contrib.rnn.ConvLSTMCell", AttributeError, "ConvLSTMCell .* use .*LSTM2D"),
        ("import tensorflow as tf; tf.contrib.opt.LazyAdamOptimizer", AttributeError, "tf.contrib.opt .* tf.train"),
        ("from tensorflow.contrib.rnn import GRUBlockCell", ImportError, "use tf.nn.rnn_cell.GRUCell"),
        ("import tensorflow.contrib.seq2seq", ModuleNotFoundError, "tf.contrib.seq2seq .* use tf.nn.raw_rnn"),
        ("from tensorflow.examples.tutorials import mnist", ModuleNotFoundError, "use tf.keras.datasets"),
        ("import tensorflow.python.keras.layer", ModuleNotFoundError, "tf.python.keras.layer is not available"),
        ("import tensorflow as tf; tf.layers.dence", AttributeError, "tf.layers.dence is not available"),
    ],
)
def test_a_missing_name_is_named_with_its_successor(code, error, message):
    with pytest.raises(error, match=message):
        as_baselines(code)


@current_stack
@pytest.mark.skipif(importlib.util.find_spec("tensorflow_probability") is not None, reason="it is installed")
def test_other_distributions_name_their_package():
    with pytest.raises(AttributeError, match="pip install tensorflow-probability"):
        _ = compat.tf.contrib.distributions.MultivariateNormalDiag


@current_stack
@pytest.mark.parametrize(
    "code",
    [
        "import tensorflow.compat.v1 as tf; found = tf.layers.dense",
        "import tensorflow.python.ops.math_ops; found = tensorflow.layers.dense",
        "from tensorflow.layers import dense as found",
        "from tensorflow.layers import *; found = dense",
        "from tensorflow import *; found = layers.dense",
        "found = __import__('tensorflow', globals()).layers.dense",
    ],
)
def test_every_way_to_import_reaches_the_stand_in(code):
    assert as_baselines(code)["found"] is compat.tf.layers.dense


@current_stack
def test_libraries_load_on_first_use_and_a_missing_one_names_the_extra():
    script = """
import sys
from baselines_ckpt import CheckpointError, compat
import baselines.deepq.models
assert not {"tf_keras", "tf_slim"} & set(sys.modules)
sys.modules["tf_slim"] = None
try:
    compat.tf.contrib.layers.fully_connected
except CheckpointError as error:
    print(error)
"""
    output = python("-c", script).stdout
    assert "tf.contrib needs tf_slim" in output
    assert "[baselines]" in output


@current_stack
@pytest.mark.parametrize("path", ["compat", "keras", "nn.rnn_cell", "contrib", "contrib.layers", "contrib.staging"])
def test_a_module_is_pickled_under_the_name_that_releases_gave_it(path):
    module = importlib.import_module(f"baselines_ckpt.compat.old_tensorflow.{path}")
    assert module is operator.attrgetter(path)(compat.tf)
    assert cloudpickle.loads(cloudpickle.dumps(module)) is module


@current_stack
def test_the_names_in_released_act_pickles_resolve():
    from baselines_ckpt.compat import graph_functions, old_layers, old_tensorflow

    layers = old_tensorflow.contrib.layers
    assert callable(graph_functions._call_in_v1_mode)
    assert old_layers.flatten is old_tensorflow.layers.flatten
    assert old_layers.contrib_flatten is layers.flatten
    for name in [
        "apply_regularization",
        "convolution2d",
        "fully_connected",
        "l2_regularizer",
        "layer_norm",
        "xavier_initializer",
    ]:
        assert getattr(old_layers, name) is getattr(layers, name)
