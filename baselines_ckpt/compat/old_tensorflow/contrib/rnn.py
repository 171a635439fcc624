"""`tf.contrib.rnn`: the cells and loops that it shared with `tf.nn`."""

import importlib as _importlib
import sys as _sys
from types import SimpleNamespace as _Namespace

import tensorflow.compat.v1 as _v1

from .. import libraries as _libraries
from ..forwarding import forward as _forward

static_rnn = _v1.nn.static_rnn
static_bidirectional_rnn = _v1.nn.static_bidirectional_rnn
static_state_saving_rnn = _v1.nn.static_state_saving_rnn

# Some code spelled out `tensorflow.contrib.rnn.python.ops.core_rnn_cell`.
_parts = dict.fromkeys(["core_rnn", "core_rnn_cell", "core_rnn_cell_impl", "lstm_ops", "rnn"], _sys.modules[__name__])
python = _Namespace(ops=_Namespace(**_parts))

__getattr__, __dir__ = _forward(
    globals(), lambda: [_libraries.rnn_cells(), _importlib.import_module("._cells", __package__)]
)
