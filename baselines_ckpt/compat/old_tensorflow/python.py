"""`tensorflow.python`, which has lost much that old code took from it."""

import importlib
from types import ModuleType, SimpleNamespace

import tensorflow.compat.v1 as tf

from .. import private_names
from . import private_keras, private_modules

private_modules.restore()
keras = private_keras.module()


def _events_writer(path: bytes) -> object:
    writers = private_names.module("client._pywrap_events_writer")
    private_names.require("logging to TensorBoard", private_names.missing(writers, "EventsWriter"))
    return writers.EventsWriter(path)


pywrap_tensorflow = SimpleNamespace(EventsWriter=_events_writer, NewCheckpointReader=tf.train.NewCheckpointReader)


def __getattr__(name: str) -> ModuleType:
    try:
        return importlib.import_module(f"tensorflow.python.{name}")
    except ModuleNotFoundError:
        raise AttributeError(f"tensorflow.python.{name} is not in TensorFlow {tf.__version__}") from None
