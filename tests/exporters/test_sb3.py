"""Models of Stable-Baselines3, against what real Baselines answered."""

import warnings

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import Checkpoint, CheckpointError, CheckpointWarning, cli
from baselines_ckpt.network.description import heads, layers
from baselines_ckpt.network.description.records import to_json
from baselines_ckpt.network.description.schema import ActionBounds, Network, Observation
from baselines_ckpt.run_record import RunRecord
from tests.support import python

from . import records, runners

sb3 = pytest.importorskip("stable_baselines3")
gymnasium = pytest.importorskip("gymnasium")
torch = pytest.importorskip("torch")

from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::baselines_ckpt.CheckpointWarning")

RECORDS = {name: record for name, record in records.everything().items() if record["facts"]}
LAYER_NORM_LSTMS = [name for name in RECORDS if "lnlstm" in str(RECORDS[name]["facts"])]


class Noise(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


def env_of(record):
    spaces, inputs, outputs = gymnasium.spaces, record["inputs"], record["outputs"]
    observations = {
        "float32": lambda: spaces.Box(-np.inf, np.inf, inputs["shape"]),
        "uint8": lambda: spaces.Box(0, 255, inputs["shape"], np.uint8),
        "int64": lambda: spaces.MultiDiscrete([7, 9, 8]) if inputs["shape"] else spaces.Discrete(7),
    }[inputs["dtype"]]()
    if "logits" in outputs or "q" in outputs:
        return Noise(observations, spaces.Discrete(np.shape(outputs.get("logits", outputs.get("q")))[-1]))
    # A Gaussian's bounds are wide, because SB3 clips its action and Baselines leaves that to the env.
    shape = np.shape(outputs["action"])[-1:]
    low, high = (-1e3, 1e3) if "mean" in outputs else record["facts"].get("action_bounds", (-1, 1))
    return Noise(observations, spaces.Box(np.full(shape, low, "f4"), np.full(shape, high, "f4")))


def stepper(model):
    """The model's outputs under the names that an export gives them, through SB3's own methods."""
    policy, normaliser = model.policy, model.get_vec_normalize_env()

    @torch.no_grad()
    def step(obs, state=None, mask=None):
        obs = normaliser.normalize_obs(obs) if normaliser else obs
        tensor, _ = policy.obs_to_tensor(obs)
        if state is not None:
            cell, hidden = np.split(state[np.newaxis], 2, axis=-1)
            action, (next_hidden, next_cell) = model.predict(obs, (hidden, cell), mask, deterministic=True)
            value = policy.predict_values(tensor, (torch.tensor(hidden), torch.tensor(cell)), torch.tensor(mask))
            return {"action": action, "value": value[:, 0], "next_state": np.hstack([next_cell[0], next_hidden[0]])}
        outputs = {"action": model.predict(obs, deterministic=True)[0]}
        if isinstance(model, sb3.DQN):
            outputs["q"] = model.q_net_target(tensor)
        elif hasattr(policy, "predict_values"):
            outputs["value"] = policy.predict_values(tensor)[:, 0]
            distribution = policy.get_distribution(tensor).distribution
            if hasattr(distribution, "scale"):
                outputs["logstd"] = distribution.scale.log()
        return outputs

    return step


def check(model, record):
    found = records.play(stepper(model), record["inputs"], record["state_size"])
    if "q" in record["outputs"] and "value" in found:  # acer
        records.assert_close({"value": found.pop("value")}, {"value": np.mean(record["outputs"]["q"], axis=-1)})
    records.assert_close(found, {name: record["outputs"][name] for name in found})


@pytest.mark.parametrize("name", sorted(set(RECORDS) - set(LAYER_NORM_LSTMS)))
def test_the_model_acts_as_baselines_did(name):
    record = RECORDS[name]
    options = {"n_steps": 2, "batch_size": 2} if "value" in record["outputs"] and "a2c" not in name else {}
    check(baselines_ckpt.to_sb3(records.ours(record), env_of(record), **options), record)


@pytest.mark.parametrize("name", LAYER_NORM_LSTMS)
def test_what_sb3_cannot_express_is_refused(name):
    with pytest.raises(CheckpointError, match=r"LSTM that has layer norm.*to_torch"):
        baselines_ckpt.to_sb3(records.ours(RECORDS[name]), env_of(RECORDS[name]))


@pytest.mark.parametrize(
    "name, algorithm, needs_us",
    [
        ("ppo2", "PPO", True),
        ("a2c gaussian changed VecNormalize", "A2C", True),
        ("trpo_mpi", "PPO", False),
        ("cnn atari", "PPO", False),
        ("cnn gaussian copy", "PPO", False),
        ("a2c lstm", "RecurrentPPO", False),
        ("old deepq mlp", "DQN", True),
        ("deepq dueling", "DQN", True),
        ("ddpg", "DDPG", True),
    ],
)
def test_the_zip_opens_with_sb3_and_trains_on(name, algorithm, needs_us, tmp_path):
    import sb3_contrib
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    record, env = RECORDS[name], DummyVecEnv([lambda: env_of(RECORDS[name])])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        path = baselines_ckpt.export(records.ours(record), tmp_path / "m.zip", env=env)
    assert any("only where baselines_ckpt is installed" in str(each.message) for each in caught) == needs_us
    if "VecNormalize" in name:
        env = VecNormalize.load(tmp_path / "m.vecnormalize.pkl", env)

    small = {"n_steps": 4, "batch_size": 4, "n_epochs": 1, "learning_starts": 2, "buffer_size": 10}
    model = (getattr(sb3, algorithm, None) or getattr(sb3_contrib, algorithm)).load(path, env, **small)
    check(model, record)
    before = {key: value.clone() for key, value in model.policy.named_parameters()}
    model.learn(8)
    changed = [key for key, value in model.policy.named_parameters() if not torch.equal(value, before[key])]
    assert next(iter(before)) in changed


def test_a_zip_of_sb3s_own_classes_opens_without_us_and_the_command_needs_an_env(tmp_path, capsys):
    weights = records.weights({"pi/pi/mlp_fc0/w": [4, 8], "pi/pi/mlp_fc0/b": [8], "pi/vf/mlp_fc0/w": [4, 8]})
    shapes = {"pi/vf/mlp_fc0/b": [8], "pi/pi/w": [8, 2], "pi/pi/b": [2], "pi/vf/w": [8, 1], "pi/vf/b": [1]}
    source = baselines_ckpt.write(tmp_path / "m", {**weights, **records.weights(shapes)})
    assert cli.main(["export", source, str(tmp_path / "m.zip")]) == 2 and "--env" in capsys.readouterr().err
    assert cli.main(["export", source, str(tmp_path / "m.zip"), "--env", "CartPole-v1"]) == 0
    script = """if True:
        import sys
        sys.modules["baselines_ckpt"] = None
        import gymnasium, stable_baselines3
        print(stable_baselines3.PPO.load("m.zip", gymnasium.make("CartPole-v1")).policy.net_arch)
    """
    assert python("-c", script, cwd=tmp_path).stdout == "{'pi': [8], 'vf': [8]}\n"


def test_ddpg_keeps_its_critic():
    record = RECORDS["ddpg unnormalised"]
    weights = records.ours(record)
    model = baselines_ckpt.to_sb3(weights, env_of(record))
    obs, action = np.float32([[1, -2, 3, 9, 0]]), np.float32([[0.5, -0.5]])
    hidden = np.hstack([np.clip(obs, -5, 5), action])
    for layer in ("critic/mlp_fc0/", "critic/mlp_fc1/"):
        hidden = np.tanh(hidden @ weights[layer + "w"] + weights[layer + "b"])
    expected = hidden @ weights["critic/output/kernel"] + weights["critic/output/bias"]
    (found,) = model.critic_target(torch.tensor(obs), torch.tensor(action))
    np.testing.assert_allclose(found.detach(), expected, rtol=1e-5)


BOUNDS = ActionBounds((-2.0, 0.0), (2.0, 3.0), (2,))
BOX = gymnasium.spaces.Box(np.float32(BOUNDS.low), np.float32(BOUNDS.high))


@pytest.mark.parametrize(
    "head, width, action_space, algorithm",
    [
        (heads.SquashedGaussian(), 4, BOX, "SAC"),
        (heads.SplitGaussian(), 4, BOX, "PPO"),
        (heads.MultiCategorical((2, 3)), 5, gymnasium.spaces.MultiDiscrete([2, 3]), "PPO"),
        (heads.Bernoulli(), 3, gymnasium.spaces.MultiBinary(3), "PPO"),
    ],
)
def test_other_heads_act_as_their_export_does(head, width, action_space, algorithm, tmp_path):
    chain = (layers.Dense("fc/"), layers.ACTIVATIONS["relu"], layers.Dense("out/"))
    network = Network(Observation((5,), "float32"), head, policy=chain, action_bounds=BOUNDS, rescale_actions=True)
    shapes = {"fc/w": [5, 8], "fc/b": [8], "out/w": [8, width], "out/b": [width]}
    weights = records.weights(shapes, {"network": to_json(network)})
    model = baselines_ckpt.to_sb3(weights, Noise(gymnasium.spaces.Box(-99, 99, (5,)), action_space))
    obs = records.observations([5], "float32")[0] / 4
    assert type(model).__name__ == algorithm
    expected = runners.torch(weights, tmp_path)(obs=obs)["action"]
    np.testing.assert_allclose(model.predict(obs, deterministic=True)[0], expected, rtol=1e-4, atol=1e-5)


def test_recorded_hyperparameters_carry_over_and_keywords_override_them():
    recorded = {"lr": 1e-3, "gamma": 0.9, "lam": 0.8, "nsteps": 32, "nminibatches": 4, "vf_coef": 0.5, "noptepochs": 3}
    run = RunRecord("ppo2", hyperparameters={**recorded, "cliprange": {"python": "<lambda>"}})
    saved = baselines_ckpt.read(records.CARTPOLE)
    model = baselines_ckpt.to_sb3(Checkpoint(saved, {**saved.metadata, "run": run.to_json()}), "CartPole-v1", gamma=0.5)
    found = (model.learning_rate, model.gamma, model.gae_lambda, model.n_steps, model.batch_size, model.vf_coef)
    assert found == (1e-3, 0.5, 0.8, 32, 8, 0.25) and (model.n_epochs, model.clip_range(1)) == (3, 0.2)


def test_a_trained_policy_trains_on_without_a_drop():
    model = baselines_ckpt.to_sb3(records.CARTPOLE, "CartPole-v1", seed=0, n_steps=1024, n_epochs=4)
    before, _ = evaluate_policy(model, model.get_env(), 3)
    after, _ = evaluate_policy(model.learn(2048), model.get_env(), 3)
    assert before > 300 and after >= 0.9 * before


def test_an_env_that_does_not_fit_is_refused():
    with pytest.raises(CheckpointError, match=r"shape \[4\].*Box\(\[6\]\)"):
        baselines_ckpt.to_sb3(records.CARTPOLE, "Acrobot-v1")
    with pytest.raises(CheckpointError, match="cannot make Nope-v0"):
        baselines_ckpt.to_sb3(records.CARTPOLE, "Nope-v0")
    with pytest.warns(CheckpointWarning, match="no value function"):
        saved = records.ours(RECORDS["trpo_mpi"])
        saved.metadata["network"] = {key: value for key, value in saved.metadata["network"].items() if key != "value"}
        baselines_ckpt.to_sb3(saved, env_of(RECORDS["trpo_mpi"]))
