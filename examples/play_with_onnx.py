"""Play CartPole from an exported policy, with onnxruntime and Gymnasium alone.

baselines-ckpt export tests/data/export/cartpole.joblib cartpole.onnx
python examples/play_with_onnx.py cartpole.onnx
"""

import sys

import gymnasium
import onnxruntime


def main(path, episodes=10):
    policy = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    env = gymnasium.make("CartPole-v1")
    total = 0
    for episode in range(episodes):
        observation, _ = env.reset(seed=episode)
        done = False
        while not done:
            (actions,) = policy.run(["action"], {"obs": observation[None]})
            observation, reward, terminated, truncated, _ = env.step(actions[0])
            total += reward
            done = terminated or truncated
    print(f"mean return: {total / episodes:.0f}")


if __name__ == "__main__":
    main(sys.argv[1])
