"""What old code gets for `import tensorflow`: `tf.compat.v1`, and the parts of 1.15 that it has lost."""

import tensorflow.compat.v1 as _v1

from ..adoption import adopted as _adopted
from . import _submodules, python  # noqa: F401
from .forwarding import forward as _forward
from .sessions import InteractiveSession, Session  # noqa: F401

if _adopted.whole_program:  # Old code looks at the version to choose among APIs, and this is the one that it gets.
    __version__ = VERSION = "1.15.5"

# Baselines tests `type(x) is tf.Tensor`, and a graph's tensors are now of a subclass.
with _v1.Graph().as_default():
    Tensor = type(_v1.placeholder(_v1.float32))

__getattr__, __dir__ = _forward(globals(), lambda: [_v1])
