"""`tf.contrib`, as far as code for reinforcement learning used it."""

from ..forwarding import forward as _forward
from . import distributions, eager, framework, layers, losses, rnn, slim, staging  # noqa: F401

__getattr__, __dir__ = _forward(globals(), lambda: [])
