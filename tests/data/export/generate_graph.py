"""Write graph.onnx, a network that is not recognised, for the tests that have torch but no TensorFlow."""

import pathlib
import tempfile

import numpy as np

import baselines_ckpt
from baselines_ckpt.compat import tf, v1_mode

with v1_mode(), tf.Graph().as_default(), tf.Session() as session, tempfile.TemporaryDirectory() as folder:
    obs = tf.placeholder(tf.float32, [None, 4], "obs")
    image = tf.reshape(tf.layers.dense(obs, 9), [-1, 3, 3, 1])
    image = tf.layers.batch_normalization(tf.layers.conv2d(image, 2, 2, padding="same", activation=tf.nn.elu))
    tokens = tf.reshape(tf.layers.max_pooling2d(image, 2, 2, "same"), [tf.shape(obs)[0], 4, 2])
    attended = tf.matmul(tf.nn.softmax(tf.matmul(tokens, tokens, transpose_b=True)), tokens)
    steps, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(3), attended, dtype=tf.float32)
    tf.multinomial(tf.layers.dense(tf.concat([steps[:, -1], obs], 1), 2), 1)

    random = np.random.RandomState(0)
    for variable in tf.global_variables():
        low = 0.5 if "variance" in variable.name else -1
        variable.load(random.uniform(low, 1, variable.shape.as_list()), session)
    save = tf.train.Saver().save(session, folder + "/graph")
    baselines_ckpt.export(save, pathlib.Path(__file__).with_name("graph.onnx"), env="CartPole-v1")
