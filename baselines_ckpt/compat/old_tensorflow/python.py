"""`tensorflow.python`, whose `pywrap_tensorflow` has lost the classes that old code took from it."""

import importlib
from types import ModuleType, SimpleNamespace

import tensorflow.compat.v1 as tf
from tensorflow.python.client import _pywrap_events_writer

pywrap_tensorflow = SimpleNamespace(
    EventsWriter=_pywrap_events_writer.EventsWriter, NewCheckpointReader=tf.train.NewCheckpointReader
)


def __getattr__(name: str) -> ModuleType:
    try:
        return importlib.import_module(f"tensorflow.python.{name}")
    except ModuleNotFoundError:
        raise AttributeError(f"tensorflow.python.{name} is not in TensorFlow {tf.__version__}") from None
