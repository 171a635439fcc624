"""`tf.contrib.eager`, which Sonnet imports for `defun`."""

import functools as _functools
import sys as _sys
from types import SimpleNamespace as _Namespace

import tensorflow.compat.v1 as _v1

from ..forwarding import forward as _forward

defun = _functools.partial(_v1.function, autograph=False)
python = _Namespace(tfe=_sys.modules[__name__])

__getattr__, __dir__ = _forward(globals(), lambda: [])
