"""Train CartPole with a snapshot after each of 100 updates, then play all 100 in one model.

python examples/evaluate_snapshots.py
"""

import tempfile

from quickstart import mean_return, new_model

import baselines_ckpt


def main(folder):
    saving = ["--save_every=64", "--policy_only", f"--save_path={folder}/m"]
    model = new_model("--nsteps=64", "--nminibatches=2", "--lr=1e-3", "--num_timesteps=6400", *saving)

    returns = {}
    for snapshot in baselines_ckpt.Snapshots(f"{folder}/m.snapshots"):
        model.load(snapshot)
        returns[snapshot.step] = mean_return(model, episodes=1)
    for step in list(returns)[9::10]:  # every tenth
        print(f"step {step:>6}: return {returns[step]:.0f}")
    print(f"played {len(returns)} snapshots; the best is at step {max(returns, key=returns.get)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
