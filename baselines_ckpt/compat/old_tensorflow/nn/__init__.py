"""`tf.nn`, with the cells that Keras 3 has dropped."""

import tensorflow.compat.v1 as _v1

from ..forwarding import forward as _forward
from . import rnn_cell  # noqa: F401

__getattr__, __dir__ = _forward(globals(), lambda: [_v1.nn])
