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
    env, total = gym.make("CartPole-v1"), 0
    batch = observations.shape.as_list()[0] or 1  # ppo2 fixes it at the number of envs that it trained on
    for _ in range(episodes):
        start, done = env.reset(), False
        observation = start[0] if isinstance(start, tuple) else start  # Gymnasium adds an info
        while not done:
            action = session.run(actions, {observations: np.tile(observation, (batch, 1))})[0]
            observation, reward, *ends, _ = env.step(action)
            total, done = total + reward, any(ends)
    return total / episodes


def main(path):
    prefix = tf.train.latest_checkpoint(path) or path
    with tf.Graph().as_default(), tf.Session() as session:
        tf.train.import_meta_graph(prefix + ".meta").restore(session, prefix)
        observations, sampled, logits = (tf.get_collection(key)[0] for key in ("observation", "action", "head"))
        for name, actions in [("sampled", sampled), ("likeliest", tf.argmax(logits, axis=1))]:
            print(f"mean return, {name} actions: {mean_return(session, observations, actions):.0f}")


if __name__ == "__main__":
    main(sys.argv[1])
