"""Train a saved CartPole policy further with TorchRL's PPO, and save it so that Baselines can load it again.

python examples/torchrl_ppo.py cartpole.ckpt better.safetensors
"""

import argparse

import torch
from torchrl.collectors import Collector
from torchrl.envs import GymEnv
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import baselines_ckpt

ENV = "CartPole-v1"
FRAMES_PER_BATCH = 512
MINIBATCH = 128
EPOCHS = 4


def train(agent, batches):
    actor, critic = agent
    env = GymEnv(ENV, categorical_action_encoding=True)  # actions are indices, as in Baselines
    env.set_seed(0)
    collector = Collector(env, actor, frames_per_batch=FRAMES_PER_BATCH, total_frames=batches * FRAMES_PER_BATCH)
    advantage = GAE(gamma=0.99, lmbda=0.95, value_network=critic)
    loss = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimizer = torch.optim.Adam(loss.parameters(), lr=2e-3)

    for batch in collector:
        with torch.no_grad():
            advantage(batch)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(batch)).split(MINIBATCH):
                terms = loss(batch[rows])
                optimizer.zero_grad()
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
                optimizer.step()
    collector.shutdown()


def mean_return(save):
    return baselines_ckpt.evaluate(save, ENV, episodes=10, seed=0, sample=True).mean


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("destination")
    parser.add_argument("--batches", type=int, default=20)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    print(f"before: {mean_return(arguments.source):.1f}")
    agent = baselines_ckpt.to_torch(arguments.source, env=ENV, actor_critic=True)
    train(agent, arguments.batches)
    print(f"after:  {mean_return(baselines_ckpt.save(agent, arguments.destination)):.1f}")


if __name__ == "__main__":
    main()
