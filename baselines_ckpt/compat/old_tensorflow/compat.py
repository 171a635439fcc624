"""`tf.compat`. Half-migrated code imports `tensorflow.compat.v1`, and needs the lost parts too."""

import sys as _sys

import tensorflow as _tf

from .forwarding import forward as _forward

v1 = _sys.modules[__package__]

__getattr__, __dir__ = _forward(globals(), lambda: [_tf.compat])
