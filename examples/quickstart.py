"""Train CartPole on real Baselines, save a TensorFlow checkpoint, convert it both ways and play each save.

python examples/quickstart.py [FOLDER]
"""

import importlib.util
import sys
import tempfile
from pathlib import Path

import numpy as np

import baselines_ckpt
from baselines_ckpt import run
from baselines_ckpt.compat import gym, tf

PPO2 = ["--alg=ppo2", "--env=CartPole-v1", "--value_network=copy", "--noptepochs=10", "--log_interval=20"]
# Eight envs are faster on 0.1.5, whose driver steps them in one process. Master would start a process for each.
if importlib.util.find_spec("baselines.run"):
    TRAINING = ["--num_env=1", "--nminibatches=32"]
else:
    TRAINING = ["--num_env=8", "--nsteps=128", "--nminibatches=16"]


def new_model(*flags):
    with tf.Graph().as_default(), tf.Session().as_default():
        return run.main([*PPO2, "--num_env=1", "--seed=0", *flags])


def likelier_action(model, observation):
    """``step`` samples one of the two actions. Without that chance, equal weights get equal returns."""
    batch = model.act_model.X.shape.as_list()[0]  # ppo2 fixes it at the number of envs
    actions, _, _, neglogps = model.step(np.tile(observation, (batch, 1)))
    return actions[0] if np.exp(-neglogps[0]) > 0.5 else 1 - actions[0]


def mean_return(model, episodes=10):
    env = gym.make("CartPole-v1")
    env.seed(0)
    total = 0
    for _ in range(episodes):
        observation = env.reset()
        done = False
        while not done:
            observation, reward, done, _ = env.step(likelier_action(model, observation))
            total += reward
    return total / episodes


def main(folder):
    saving = ["--save_format=ckpt", f"--save_path={folder / 'cartpole'}", "--resume"]
    for total in range(60_000, 200_000, 20_000):  # most runs need only the first round
        model = new_model(*TRAINING, f"--num_timesteps={total}", *saving)
        returns = {"trained": mean_return(model)}
        if returns["trained"] > 400:
            break
    baselines_ckpt.convert(folder / "cartpole.ckpt", folder / "converted.joblib", "joblib", force=True)
    baselines_ckpt.convert(folder / "converted.joblib", folder / "back.ckpt", force=True)

    for name in ("cartpole.ckpt", "converted.joblib", "back.ckpt"):
        model = new_model("--num_timesteps=0", f"--load_path={folder / name}")
        returns[name] = mean_return(model)
    print(f"\n{folder} holds")
    for path in sorted(folder.iterdir()):
        print(f"  {path.name}")
    for name, value in returns.items():
        print(f"mean return, {name}: {value:.0f}")


if __name__ == "__main__":
    destination = sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp(prefix="cartpole-")
    main(Path(destination).expanduser())
