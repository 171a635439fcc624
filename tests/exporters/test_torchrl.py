"""The actor and the critic, in TorchRL's own losses and collectors."""

import re
import runpy
import sys

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import Checkpoint, CheckpointError
from baselines_ckpt.exporters import read_policy
from baselines_ckpt.network import Hints
from baselines_ckpt.network.description import heads, layers
from baselines_ckpt.network.description.records import to_json
from baselines_ckpt.network.description.schema import ActionBounds, Network, Observation
from baselines_ckpt.network.policy.sampling import sample
from tests.support import ROOT

from . import records

torch = pytest.importorskip("torch")
pytest.importorskip("torchrl")

from tensordict import TensorDict  # noqa: E402
from torchrl.envs import ExplorationType, set_exploration_type  # noqa: E402
from torchrl.objectives import ClipPPOLoss  # noqa: E402
from torchrl.objectives.value import GAE  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:assuming that")
RECORDS = records.everything()
NAMES = ["ppo2", "ppo2 gaussian copy VecNormalize", "acer", "a2c lstm", "cnn_lnlstm", "impala_cnn_lstm"]


def agent_of(name):
    return baselines_ckpt.to_torch(records.ours(RECORDS[name]), actor_critic=True)


def frames(obs, state=None, mask=None):
    entries = {"observation": obs}
    if state is not None:
        entries.update(state=state, is_init=mask.astype(bool)[:, np.newaxis])
    return TensorDict({key: torch.from_numpy(array) for key, array in entries.items()}, [len(obs)])


@pytest.mark.parametrize("name", NAMES)
def test_they_answer_as_baselines_did(name):
    (actor, critic), record = agent_of(name), RECORDS[name]

    def step(**inputs):
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            data = critic(actor(frames(**inputs)))
        outputs = {"action": data["action"].numpy(), "value": data["state_value"].numpy()[:, 0]}
        return {**outputs, "next_state": data["next", "state"].numpy()} if record["state_size"] else outputs

    found = records.play(step, record["inputs"], record["state_size"])
    records.assert_close(found, {output: record["outputs"][output] for output in found})


@pytest.mark.parametrize("name, shared", [("ppo2", 4), ("ppo2 gaussian copy VecNormalize", 0), ("a2c lstm", 4)])
def test_they_share_what_the_network_shares(name, shared):
    actor, critic = agent_of(name)
    assert len(set(actor.parameters()) & set(critic.parameters())) == shared


def assert_one_ppo_step_moves_every_parameter(agent, now, later):
    actor, critic = agent
    with torch.no_grad():
        batch = actor(now)
        batch["next"] = later
        batch["next", "reward"] = torch.ones(*batch.shape, 1)
        batch["next", "done"] = batch["next", "terminated"] = torch.zeros(*batch.shape, 1, dtype=torch.bool)
        GAE(gamma=0.9, lmbda=0.9, value_network=critic)(batch)
    loss = ClipPPOLoss(actor, critic)
    terms = loss(batch)
    assert terms["kl_approx"].abs().max() < 1e-4  # the actor wrote the log probability that the loss computes

    before = [parameter.clone() for parameter in agent.parameters()]
    (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
    torch.optim.Adam(loss.parameters()).step()
    assert not any(map(torch.equal, before, agent.parameters()))


@pytest.mark.parametrize("name", NAMES)
def test_ppo_trains_them(name):
    torch.manual_seed(0)
    record = RECORDS[name]
    memory = [np.ones((3, record["state_size"]), np.float32), records.MASKS[2]] if record["state_size"] else []
    now, later = (frames(obs, *memory) for obs in records.observations(**record["inputs"])[:2])
    two_envs = torch.stack([now, later]), torch.stack([later, now])
    assert_one_ppo_step_moves_every_parameter(agent_of(name), *two_envs)


def linear(head, **more):
    branches = {"policy": (layers.Dense("pi/"),), "value": (layers.Dense("vf/"),)}
    network = Network(Observation((3,), "float32"), head, **branches, **more)
    shapes = {"pi/w": [3, 6], "pi/b": [6], "vf/w": [3, 1], "vf/b": [1], "logstd": [6]}
    return Checkpoint(records.weights(shapes), {"network": to_json(network)})


RESCALED = {"action_bounds": ActionBounds((-40.0, 0.0, 1.0), (20.0, 9.0, 50.0), (3,)), "rescale_actions": True}
HEADS = {
    "categorical": linear(heads.Categorical()),
    "multi-discrete": linear(heads.MultiCategorical((2, 4))),
    "multi-binary": linear(heads.Bernoulli()),
    "gaussian": linear(heads.Gaussian("logstd")),
    "split": linear(heads.SplitGaussian(-3.0, -2.0), **RESCALED),
    "squashed": linear(heads.SquashedGaussian(), **RESCALED),
}


@pytest.mark.parametrize("name", HEADS)
def test_the_actor_explores_as_evaluate_samples(name):
    torch.manual_seed(0)
    obs, weights = np.full((4000, 3), 0.01, np.float32), HEADS[name]
    agent = baselines_ckpt.to_torch(weights, actor_critic=True)
    with torch.no_grad():
        found = agent[0](frames(obs))["action"].numpy()
        outputs = {key: tensor.numpy() for key, tensor in baselines_ckpt.to_torch(weights)(torch.tensor(obs)).items()}
        with set_exploration_type(ExplorationType.DETERMINISTIC):
            np.testing.assert_allclose(agent[0](frames(obs))["action"], outputs["action"], rtol=1e-4)
    expected = sample(read_policy(weights, Hints()), outputs, np.random.default_rng(0))
    if name == "split":  # the actor leaves clipping to the env
        found = np.clip(found, RESCALED["action_bounds"].low, RESCALED["action_bounds"].high)
    assert np.all(abs(found.mean(0) - expected.mean(0)) < 0.1 * expected.std(0))
    np.testing.assert_allclose(found.std(0), expected.std(0), rtol=0.1)
    assert_one_ppo_step_moves_every_parameter(agent, frames(obs[:8]), frames(obs[:8]))


def test_a_collector_carries_the_state_of_several_envs():
    from torchrl import collectors, data, envs

    shapes = {"pi/lstm/wx": [4, 24], "pi/lstm/wh": [6, 24], "pi/lstm/b": [24]}
    weights = records.weights({**shapes, "pi/w": [6, 2], "pi/b": [2], "vf/w": [6, 1], "vf/b": [1]})
    actor, critic = baselines_ckpt.to_torch(weights, actor_critic=True)

    def cartpole():
        memory = envs.Compose(envs.InitTracker(), envs.TensorDictPrimer(state=data.Unbounded(12)))
        return envs.TransformedEnv(envs.GymEnv("CartPole-v1", categorical_action_encoding=True), memory)

    (batch,) = collectors.Collector(envs.SerialEnv(2, cartpole), actor, frames_per_batch=10, total_frames=10)
    assert batch["state"][:, 1:].all()
    assert torch.equal(batch["state"][:, 1:], batch["next", "state"][:, :-1])
    GAE(gamma=0.9, lmbda=0.9, value_network=critic)(batch)
    assert ClipPPOLoss(actor, critic)(batch)["kl_approx"].abs().max() < 1e-4


@pytest.mark.parametrize("name", ["deepq dueling", "deepq plain", "ddpg"])
def test_a_policy_without_a_critic_is_refused(name):
    with pytest.raises(CheckpointError, match=r"no value branch.*torchrl=True"):
        agent_of(name)


def test_the_example_improves_a_policy(tmp_path, monkeypatch, capsys):
    pytest.importorskip("onnxruntime")
    shapes = {"pi/mlp_fc0/w": [4, 32], "pi/mlp_fc0/b": [32], "vf/mlp_fc0/w": [4, 32], "vf/mlp_fc0/b": [32]}
    untrained = dict(records.weights({**shapes, "vf/w": [32, 1], "vf/b": [1]}))
    untrained.update({"pi/w": np.zeros((32, 2), np.float32), "pi/b": np.zeros(2, np.float32)})
    source = baselines_ckpt.write(tmp_path / "untrained.joblib", untrained)
    monkeypatch.setattr(sys, "argv", ["torchrl_ppo.py", source, str(tmp_path / "better.safetensors"), "--batches=8"])
    runpy.run_path(str(ROOT / "examples" / "torchrl_ppo.py"), run_name="__main__")
    before, after = map(float, re.findall(r"(?:before|after): +(\S+)", capsys.readouterr().out))
    assert after > 2 * before
