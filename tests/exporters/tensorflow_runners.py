"""What the TensorFlow back end wrote, as a function from NumPy inputs to NumPy outputs, run by TensorFlow alone."""

from pathlib import Path

import pytest

tensorflow = pytest.importorskip("tensorflow")
tf = tensorflow.compat.v1

OUTPUTS = ("action", "logits", "mean", "logstd", "q", "value", "next_state")


def new_session():
    return tf.Session(graph=tf.Graph())


def by_names(session):
    present = {operation.name for operation in session.graph.get_operations()}
    fetches = {name: f"{name}:0" for name in OUTPUTS if name in present}
    return lambda **inputs: session.run(fetches, {f"{name}:0": value for name, value in inputs.items()})


def frozen_graph(path):
    session = new_session()
    with session.graph.as_default():
        tf.import_graph_def(tf.GraphDef.FromString(Path(path).read_bytes()), name="")
    return by_names(session)


def saved_model(folder):
    """As TensorFlow 1 and TensorFlow Serving load it."""
    session = new_session()
    with session.graph.as_default():
        signature = tf.saved_model.load(session, ["serve"], str(folder)).signature_def["serving_default"]
    for name, info in [*signature.inputs.items(), *signature.outputs.items()]:
        assert info.name == f"{name}:0"
    fetches = {name: info.name for name, info in signature.outputs.items()}
    return lambda **inputs: session.run(fetches, {signature.inputs[name].name: inputs[name] for name in inputs})


def restored(prefix, values_from=None):
    """A session with the graph of one checkpoint, and the values of that one or another."""
    session = new_session()
    with session.graph.as_default():
        tf.train.import_meta_graph(f"{prefix}.meta").restore(session, str(values_from or prefix))
    return session


def collections(session):
    names = ("observation", "goal", "action", "head", "value", "state", "mask", "next_state")
    return {name: tensor for name in names for tensor in session.graph.get_collection(name)}
