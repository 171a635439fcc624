import copy

import numpy as np
import pytest

import baselines_ckpt
from tests.support import assert_same, python

from . import records, runners

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:assuming that")
RECORDS = records.everything()


def first_inputs(record):
    obs = torch.from_numpy(records.observations(**record["inputs"])[0])
    return [obs, torch.ones(len(obs), record["state_size"]), torch.zeros(len(obs))] if record["state_size"] else [obs]


@pytest.mark.parametrize("name", ["lstm gaussian normalised", "cnn_lnlstm", "ppo2 gaussian copy VecNormalize"])
def test_training_moves_every_weight_and_nothing_else(name):
    weights = records.ours(RECORDS[name])
    module = baselines_ckpt.to_torch(weights)
    assert all(type(layer).__module__.startswith("torch.nn.") for layer in module.children())
    before = copy.deepcopy(module.state_dict())
    outputs = module(*first_inputs(RECORDS[name]))
    sum(output.square().sum() for output in outputs.values()).backward()
    torch.optim.SGD(module.parameters(), lr=0.1).step()
    moved = {key for key, value in module.state_dict().items() if not torch.equal(value, before[key])}
    assert moved == set(dict(module.named_parameters()))
    assert not any("mean" in key or "_std" in key for key in moved)
    assert_same(weights, records.ours(RECORDS[name]))


@pytest.mark.parametrize("name", ["impala_cnn_lstm", "mlp discrete observations", "mlp matrix", "deepq dueling"])
def test_one_observation_needs_no_batch(name):
    module, inputs = (
        baselines_ckpt.to_torch(records.ours(RECORDS[name])).requires_grad_(False),
        first_inputs(RECORDS[name]),
    )
    alone = module(*(tensor[1] for tensor in inputs))
    records.assert_close(alone, {key: tensor[1] for key, tensor in module(*inputs).items()})


def test_the_random_state_is_left_alone():
    before = torch.get_rng_state()
    baselines_ckpt.to_torch(records.ours(RECORDS["cnn_lstm"]))
    assert torch.equal(torch.get_rng_state(), before)


def test_a_program_and_a_pickled_module_load_with_torch_alone(tmp_path):
    record = RECORDS["lstm gaussian normalised"]
    module = baselines_ckpt.to_torch(records.ours(record))
    baselines_ckpt.export(records.ours(record), tmp_path / "policy.pt2")
    torch.save((module, first_inputs(record)), tmp_path / "module.pt")
    script = """if True:
        import sys, torch
        sys.modules["baselines_ckpt"] = None
        module, inputs = torch.load("module.pt", weights_only=False)
        program = torch.export.load("policy.pt2").module()
        torch.save([dict(module(*inputs)), dict(program(*inputs))], "outputs.pt")
    """
    python("-c", script, cwd=tmp_path)
    for outputs in torch.load(tmp_path / "outputs.pt"):
        torch.testing.assert_close(outputs, module(*first_inputs(record)))
    records.check(runners.torch_module(copy.deepcopy(module)), record)


def cartpole():
    env = pytest.importorskip("torchrl.envs").GymEnv("CartPole-v1", categorical_action_encoding=True)
    env.set_seed(0)
    return env


def test_torchrl_plays_cartpole():
    env = cartpole()
    rollout = env.rollout(500, baselines_ckpt.to_torch(records.CARTPOLE, torchrl=True))
    assert rollout["next", "reward"].sum() > 400
    assert rollout["value"].shape == rollout.shape


def test_torchrl_carries_and_resets_the_state():
    envs = pytest.importorskip("torchrl.envs")
    from torchrl.data import Unbounded

    shapes = {"pi/lstm/wx": [4, 24], "pi/lstm/wh": [6, 24], "pi/lstm/b": [24]}
    weights = records.weights({**shapes, "pi/w": [6, 2], "pi/b": [2], "vf/w": [6, 1], "vf/b": [1]})
    env = envs.TransformedEnv(cartpole(), envs.Compose(envs.InitTracker(), envs.TensorDictPrimer(state=Unbounded(12))))
    step, state = runners.torch_module(baselines_ckpt.to_torch(weights)), np.zeros(12, np.float32)
    with torch.no_grad():
        rollout = env.rollout(120, baselines_ckpt.to_torch(weights, torchrl=True), break_when_any_done=False)
    assert rollout["is_init"].sum() > 1
    for frame in rollout:
        expected = step(obs=frame["observation"].numpy(), state=state, mask=frame["is_init"].numpy())
        np.testing.assert_allclose(frame["logits"], expected["logits"], atol=1e-6)
        state = expected["next_state"]
