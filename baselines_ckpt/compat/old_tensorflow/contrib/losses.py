"""`tf.contrib.losses`, from tf-slim."""

from .. import libraries as _libraries
from ..forwarding import forward as _forward

__getattr__, __dir__ = _forward(globals(), lambda: [_libraries.slim("losses")])
