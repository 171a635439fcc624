"""What to use for the parts of TensorFlow 1 that have no successor under the same name."""

from __future__ import annotations

_SUCCESSORS = {
    "tf.contrib.autograph": "tf.autograph",
    "tf.contrib.cudnn_rnn": "tf.keras.layers.LSTM or tf.keras.layers.GRU",
    "tf.contrib.data": "tf.data.experimental",
    "tf.contrib.distributions": "tensorflow_probability.distributions (pip install tensorflow-probability)",
    "tf.contrib.eager": "TensorFlow 2 itself, in a package that is not adopted",
    "tf.contrib.framework": "tf.train or tf_slim",
    "tf.contrib.graph_editor": "tf.import_graph_def with an input_map",
    "tf.contrib.image": "tf.image",
    "tf.contrib.layers": "tf.layers or tf.keras.layers",
    "tf.contrib.learn": "tf.keras",
    "tf.contrib.lookup": "tf.lookup",
    "tf.contrib.nccl": "tf.distribute.NcclAllReduce",
    "tf.contrib.opt": "the optimizers in tf.train or tf.keras.optimizers",
    "tf.contrib.rnn": "the cells in tf.nn.rnn_cell",
    "tf.contrib.rnn.Conv2DLSTMCell": "tf.keras.layers.ConvLSTM2D",
    "tf.contrib.rnn.ConvLSTMCell": "tf.keras.layers.ConvLSTM2D",
    "tf.contrib.rnn.GRUBlockCell": "tf.nn.rnn_cell.GRUCell",
    "tf.contrib.rnn.LayerNormBasicLSTMCell": "lnlstm from baselines.a2c.utils",
    "tf.contrib.seq2seq": "tf.nn.raw_rnn or tf.nn.dynamic_rnn",
    "tf.contrib.signal": "tf.signal",
    "tf.contrib.slim": "tf.layers or tf.keras",
    "tf.contrib.summary": "tf.summary",
    "tf.contrib.training": "tf.train or tf_slim.training",
    "tf.contrib.training.HParams": "argparse.Namespace",
    "tf.estimator": "tf.keras",
    "tf.examples": "tf.keras.datasets",
}


def advice(name: str) -> str:
    """The message for a dotted name that the stand-in lacks."""
    part = name
    while part:
        if part in _SUCCESSORS:
            return f"{name} is not available on TensorFlow 2; use {_SUCCESSORS[part]}"
        part = part.rpartition(".")[0]
    return f"{name} is not available on TensorFlow 2; if TensorFlow 1.15 had it, use that, on Python 3.7"
