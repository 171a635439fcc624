"""`tf.contrib.rnn`: the cells and loops that it shared with `tf.nn`."""

import tensorflow.compat.v1 as _v1

from .. import libraries as _libraries
from ..forwarding import forward as _forward

static_rnn = _v1.nn.static_rnn
static_bidirectional_rnn = _v1.nn.static_bidirectional_rnn
static_state_saving_rnn = _v1.nn.static_state_saving_rnn

__getattr__, __dir__ = _forward(globals(), lambda: [_libraries.rnn_cells()])
