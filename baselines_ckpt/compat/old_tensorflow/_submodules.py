"""The modules of TensorFlow 1 that are gone or have lost names, and where each gets its names from today."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from functools import partial
from types import ModuleType, SimpleNamespace

import tensorflow as tf
import tensorflow.compat.v1 as v1
from tensorflow.python.framework.smart_cond import smart_cond
from tensorflow.python.ops.data_flow_ops import MapStagingArea, StagingArea
from tensorflow.python.util import nest

from . import libraries
from .forwarding import add_module


def _distributions() -> list[ModuleType]:
    # One library must serve every name, as its `kl_divergence` knows only its own classes.
    if importlib.util.find_spec("tensorflow_probability"):
        return [importlib.import_module("tensorflow_probability").distributions]
    return [v1.distributions]


def _contrib_layers() -> list[object]:
    layers = libraries.slim("layers")
    # Much code spelled out `tensorflow.contrib.layers.python.layers`.
    return [layers, SimpleNamespace(python=SimpleNamespace(layers=layers))]


def _get_name_scope() -> str:
    return v1.get_default_graph().get_name_scope()


# Half-migrated code imports `tensorflow.compat.v1`, and needs the lost parts too.
add_module("compat", lambda: [tf.compat], v1=sys.modules[__package__])
add_module("keras", lambda: [libraries.keras()])
layers = add_module("layers", lambda: [libraries.layers()])
add_module("nn", lambda: [v1.nn])
add_module("nn.rnn_cell", lambda: [libraries.rnn_cells()])

# `tf.contrib`, as far as code for reinforcement learning used it.
add_module("contrib")
add_module("contrib.distributions", _distributions)
add_module("contrib.layers", _contrib_layers)
add_module("contrib.losses", lambda: [libraries.slim("losses")])
add_module("contrib.slim", lambda: [libraries.slim()])
add_module("contrib.staging", MapStagingArea=MapStagingArea, StagingArea=StagingArea)
eager = add_module("contrib.eager", defun=partial(v1.function, autograph=False))  # Sonnet imports it
framework = add_module(
    "contrib.framework",
    lambda: [libraries.slim("ops.arg_scope"), libraries.slim("ops.variables")],
    argsort=v1.argsort,
    get_name_scope=_get_name_scope,
    init_from_checkpoint=v1.train.init_from_checkpoint,
    is_tensor=v1.is_tensor,
    list_variables=v1.train.list_variables,
    load_checkpoint=v1.train.load_checkpoint,
    load_variable=v1.train.load_variable,
    nest=nest,
    smart_cond=smart_cond,
    sort=v1.sort,
)
rnn = add_module(
    "contrib.rnn",
    lambda: [libraries.rnn_cells(), importlib.import_module("._cells", __package__)],
    static_rnn=v1.nn.static_rnn,
    static_bidirectional_rnn=v1.nn.static_bidirectional_rnn,
    static_state_saving_rnn=v1.nn.static_state_saving_rnn,
)

# Some code spelled out the paths inside these, as in `tensorflow.contrib.framework.python.ops.variables`.
eager.python = SimpleNamespace(tfe=eager)
framework.python, framework.variables = SimpleNamespace(ops=framework), framework
rnn_parts = dict.fromkeys(["core_rnn", "core_rnn_cell", "core_rnn_cell_impl", "lstm_ops", "rnn"], rnn)
rnn.python = SimpleNamespace(ops=SimpleNamespace(**rnn_parts))
