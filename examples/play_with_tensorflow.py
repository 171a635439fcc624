"""Play CartPole from a ckpt with TensorFlow alone: neither Baselines nor baselines_ckpt is imported.

python examples/play_with_tensorflow.py FOLDER_OR_PREFIX
"""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

try:
    import gymnasium as gym
except ImportError:
    import gym


def mean_return(session, observations, actions, episodes=10):
    env = gym.make("CartPole-v1")
    total = 0
    batch = observations.shape.as_list()[0] or 1  # ppo2 fixes it at the number of envs that it trained on
    for _ in range(episodes):
        start = env.reset()
        observation = start[0] if isinstance(start, tuple) else start  # Gymnasium adds an info
        done = False
        while not done:
            action = session.run(actions, {observations: np.tile(observation, (batch, 1))})[0]
            observation, reward, *ends, _ = env.step(action)  # gym has one flag for the end, Gymnasium two
            total += reward
            done = any(ends)
    return total / episodes


def main(path):
    prefix = tf.train.latest_checkpoint(path) or path
    with tf.Graph().as_default(), tf.Session() as session:
        tf.train.import_meta_graph(prefix + ".meta").restore(session, prefix)
        observations = tf.get_collection("observation")[0]
        sampled = tf.get_collection("action")[0]
        logits = tf.get_collection("head")[0]
        for name, actions in [("sampled", sampled), ("likeliest", tf.argmax(logits, axis=1))]:
            print(f"mean return, {name} actions: {mean_return(session, observations, actions):.0f}")


if __name__ == "__main__":
    main(sys.argv[1])
