"""Build TensorFlow 1's layers, and describe their variables and outputs.

The expected descriptions come from TensorFlow 1.15. To record them again, run there:

    python tests/compat/layers.py > tests/compat/expected/tensorflow/layers.json
"""

import json

import numpy as np
import tensorflow as tf
import tensorflow.contrib.slim as slim
from tensorflow.contrib import layers, rnn
from tensorflow.contrib.layers.python.layers import initializers
from tensorflow.contrib.staging import StagingArea
from tensorflow.keras.layers import Dense


def given(*shape):
    values = np.random.RandomState(0).normal(size=shape).astype(np.float32)
    return tf.placeholder_with_default(values, (None, *shape[1:]))


def convolutions():
    hidden = tf.layers.conv2d(given(2, 8, 8, 3), 4, 3, strides=2, padding="same", activation=tf.nn.relu)
    hidden = tf.layers.conv2d_transpose(tf.layers.average_pooling2d(hidden, 2, 2), 2, 2)
    return tf.layers.dense(tf.layers.flatten(hidden), 3)


def batch_norm():
    hidden = tf.layers.batch_normalization(given(4, 3), training=True)
    return tf.layers.dropout(tf.layers.batch_normalization(hidden, training=tf.constant(True)))


def reuse():
    first = tf.layers.dense(given(2, 3), 3, name="shared")
    template = tf.make_template("template", lambda inputs: layers.fully_connected(inputs, 3))
    return template(template(tf.layers.dense(first, 3, name="shared", reuse=True)))


def slim_images():
    with slim.arg_scope([slim.conv2d], weights_regularizer=layers.l2_regularizer(0.1), normalizer_fn=slim.batch_norm):
        hidden = slim.max_pool2d(slim.repeat(given(2, 6, 6, 3), 2, slim.conv2d, 4, 3, scope="stack"), 2)
    hidden = layers.layer_norm(layers.flatten(hidden))
    outputs = layers.fully_connected(hidden, 2, None, weights_initializer=initializers.xavier_initializer())
    return outputs + tf.losses.get_regularization_loss()


def slim_batch_norm_of_vectors():
    hidden = layers.batch_norm(given(4, 3), is_training=tf.constant(True), scale=True)
    return layers.batch_norm(hidden, is_training=tf.constant(True), updates_collections=None)


def stock_cells():
    cell = rnn.MultiRNNCell([rnn.BasicLSTMCell(3), tf.nn.rnn_cell.GRUCell(2), rnn.LSTMCell(2)])
    outputs, state = tf.nn.dynamic_rnn(rnn.DropoutWrapper(cell), given(2, 4, 3), dtype=tf.float32)
    assert isinstance(state[0], rnn.LSTMStateTuple)
    return rnn.static_rnn(rnn.BasicRNNCell(2), tf.unstack(outputs, axis=1), dtype=tf.float32, scope="static")[1]


def own_cell():
    class Leaky(tf.nn.rnn_cell.RNNCell):
        state_size = output_size = 2

        def call(self, inputs, state):
            state = state / 2 + tf.matmul(inputs, tf.get_variable("w", [inputs.shape[1].value, 2]))
            return state, state

    return tf.nn.dynamic_rnn(Leaky(), given(2, 4, 3), dtype=tf.float32)[1]


def keras():
    return tf.keras.Sequential([Dense(3, activation="tanh"), tf.keras.layers.Dense(2)])(given(2, 3))


def framework():
    framework = tf.contrib.framework
    with tf.variable_scope("outer"), framework.arg_scope([layers.fully_connected], activation_fn=None):
        hidden = layers.fully_connected(given(2, 3), 3) * framework.model_variable("gain", [3])
        assert framework.get_name_scope() == "outer"
    assert len(framework.get_variables("outer")) == 3
    return framework.sort(framework.nest.flatten({"hidden": hidden})[0])


def distributions():
    normal = tf.contrib.distributions.Normal(given(2, 3), 1.0)
    return normal.log_prob(0.5) + tf.contrib.distributions.kl_divergence(normal, type(normal)(0.0, 2.0))


def staging():
    area = StagingArea([tf.float32])
    with tf.control_dependencies([area.put([given(2, 3)])]):
        return area.get()[0]


def block_cells():
    from tensorflow.contrib.rnn.python.ops import core_rnn_cell

    assert core_rnn_cell.RNNCell is rnn.RNNCell
    cells = [[rnn.LSTMBlockCell(2, 0.5, 0.2), rnn.GRUCell(3)] for _ in range(2)]
    return rnn.stack_bidirectional_dynamic_rnn(*cells, given(2, 3, 3), dtype=tf.float32, sequence_length=[3, 2])[0]


def private_names():
    from tensorflow.contrib.framework.python.ops import add_arg_scope
    from tensorflow.python.framework import ops, tensor_shape
    from tensorflow.python.layers.normalization import batch_normalization
    from tensorflow.python.ops import array_ops, control_flow_ops, variable_scope, variables
    from tensorflow.python.training import training_ops
    from tensorflow.python.util.nest import is_sequence

    assert is_sequence({}) and not is_sequence("text") and tensor_shape.matrix(1, 2).as_list() == [1, 2]
    gain = add_arg_scope(lambda: variable_scope.variable([1.0], name="gain"))()
    assert isinstance(gain, variables.RefVariable) and isinstance(given(1), ops.Tensor)
    stepped = training_ops.apply_gradient_descent(gain, 0.5, [1.0])
    rows = array_ops.unstack(batch_normalization(given(2, 3), training=True), 2)
    return control_flow_ops.cond(tf.constant(True), lambda: array_ops.stack(rows[::-1]) * stepped, lambda: given(2, 3))


def private_keras():
    import tensorflow.python.keras.backend as backend
    from tensorflow.python.keras import Sequential, optimizers
    from tensorflow.python.keras.layers import GaussianNoise
    from tensorflow.python.keras.layers.recurrent import GRU
    from tensorflow.python.keras.utils.generic_utils import to_list

    assert Sequential is tf.keras.Sequential and GRU is tf.keras.layers.GRU and optimizers.Adam and to_list(1) == [1]
    return backend.square(GaussianNoise(1.0)(Dense(2)(given(2, 3)), training=False))


def mixed_feed():
    targets = tf.placeholder(tf.float32, [None])
    return tf.constant(tf.get_default_session().run(targets * 2, {targets: [np.ones(1), 2.0]}))


CASES = [
    *(convolutions, batch_norm, reuse, slim_images, slim_batch_norm_of_vectors),
    *(stock_cells, own_cell, keras, framework, distributions, staging),
    *(block_cells, private_names, private_keras, mixed_feed),
]


def describe(build):
    with tf.Graph().as_default(), tf.Session() as session:
        output = build()
        random = np.random.RandomState(1)
        for variable in tf.global_variables():
            variable.load(random.uniform(-1, 1, variable.shape.as_list()), session)
        return {
            "variables": [f"{variable.name} {variable.shape.as_list()}" for variable in tf.global_variables()],
            "updates": len(tf.get_collection(tf.GraphKeys.UPDATE_OPS)),
            "output": session.run(output).ravel().tolist(),
        }


if __name__ == "__main__":
    print(json.dumps({build.__name__: describe(build) for build in CASES}, indent=1))
