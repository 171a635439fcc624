"""`tf.nn.rnn_cell`."""

from .. import libraries as _libraries
from ..forwarding import forward as _forward

__getattr__, __dir__ = _forward(globals(), lambda: [_libraries.rnn_cells()])
