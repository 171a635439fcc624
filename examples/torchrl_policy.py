"""Save a TorchRL policy, load it into a new one, and see that both act alike.

python examples/torchrl_policy.py
"""

import tempfile
from pathlib import Path

import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.envs import PendulumEnv
from torchrl.modules import MLP

import baselines_ckpt


def make_policy():
    return TensorDictSequential(
        TensorDictModule(lambda angle, speed: torch.stack([angle, speed], -1), ["th", "thdot"], ["observation"]),
        TensorDictModule(MLP(in_features=2, out_features=1, num_cells=[32]), ["observation"], ["action"]),
    )


def total_reward(policy):
    env = PendulumEnv()
    env.set_seed(0)
    with torch.no_grad():
        return env.rollout(50, policy)["next", "reward"].sum().item()


def main():
    saved, fresh = make_policy(), make_policy()
    print(f"saved policy:  {total_reward(saved):.4f}")
    print(f"fresh policy:  {total_reward(fresh):.4f}")
    with tempfile.TemporaryDirectory() as folder:
        path = baselines_ckpt.save(saved, Path(folder, "policy.pt"))
        baselines_ckpt.load(fresh, path)
    print(f"after loading: {total_reward(fresh):.4f}")


if __name__ == "__main__":
    main()
