"""`tf.contrib.framework`: its variables and argument scopes went to tf-slim, and the rest into TensorFlow."""

import sys as _sys
from types import SimpleNamespace as _Namespace

import tensorflow.compat.v1 as _v1
from tensorflow.python.framework.smart_cond import smart_cond  # noqa: F401
from tensorflow.python.util import nest  # noqa: F401

from .. import libraries as _libraries
from ..forwarding import forward as _forward

argsort = _v1.argsort
init_from_checkpoint = _v1.train.init_from_checkpoint
is_tensor = _v1.is_tensor
list_variables = _v1.train.list_variables
load_checkpoint = _v1.train.load_checkpoint
load_variable = _v1.train.load_variable
sort = _v1.sort

# Some code spelled out `tensorflow.contrib.framework.python.ops.variables`.
variables = _sys.modules[__name__]
python = _Namespace(ops=variables)


def get_name_scope() -> str:
    return _v1.get_default_graph().get_name_scope()


__getattr__, __dir__ = _forward(globals(), lambda: [_libraries.slim("ops.arg_scope"), _libraries.slim("ops.variables")])
