"""Check SavedModels with TensorFlow 2 and with LiteRT. Each lies in a folder that is named after its record."""

import sys
from pathlib import Path

import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from . import records


def eager(folder):
    signature = tf.saved_model.load(folder).signatures["serving_default"]

    def step(**inputs):
        outputs = signature(**{name: tf.constant(value) for name, value in inputs.items()})
        return {name: tensor.numpy() for name, tensor in outputs.items()}

    return step


def litert(folder):
    model = tf.lite.TFLiteConverter.from_saved_model(folder).convert()
    return Interpreter(model_content=model).get_signature_runner()


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        name = Path(folder).parent.name
        for load in (eager, litert):
            records.check(load(folder), records.everything()[name])
            print(name, "agrees in", load.__name__)
