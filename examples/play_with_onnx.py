"""Play CartPole from an exported policy, with onnxruntime and Gymnasium alone.

baselines-ckpt export tests/data/export/cartpole.joblib cartpole.onnx
python examples/play_with_onnx.py cartpole.onnx
"""

import sys

import gymnasium
import onnxruntime


def main(path, episodes=10):
    policy = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    env, total = gymnasium.make("CartPole-v1"), 0
    for episode in range(episodes):
        (observation, _), done = env.reset(seed=episode), False
        while not done:
            (actions,) = policy.run(["action"], {"obs": observation[None]})
            observation, reward, terminated, truncated, _ = env.step(actions[0])
            total, done = total + reward, terminated or truncated
    print(f"mean return: {total / episodes:.0f}")


if __name__ == "__main__":
    main(sys.argv[1])
