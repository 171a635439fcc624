"""`tf.keras` of TensorFlow 1, which works in graph mode."""

from . import libraries as _libraries
from .forwarding import forward as _forward

__getattr__, __dir__ = _forward(globals(), lambda: [_libraries.keras()])
