"""Zips that the real Stable-Baselines3 has just saved."""

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, cli
from tests.exporters import runners
from tests.support import assert_same, python

sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")
torch = pytest.importorskip("torch")
spaces = pytest.importorskip("gymnasium").spaces

from tests.exporters.test_sb3 import Noise  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::baselines_ckpt.CheckpointWarning")

VECTOR, IMAGE = spaces.Box(-2, 2, (3,)), spaces.Box(0, 255, (44, 52, 2), np.uint8)
GOAL = spaces.Dict({"observation": VECTOR, "achieved_goal": spaces.Box(-1, 1, (2,)), "desired_goal": VECTOR})
CHOICE, FORCE = spaces.Discrete(3), spaces.Box(np.float32([-0.5, 0]), np.float32([0.5, 3]))
ON, OFF = {"n_steps": 4, "batch_size": 4}, {"buffer_size": 4}
CASES = {
    "ppo": (sb3.PPO, "MlpPolicy", VECTOR, CHOICE, ON, {}),
    "ppo gaussian": (sb3.PPO, "MlpPolicy", VECTOR, FORCE, ON, {"activation_fn": torch.nn.LeakyReLU}),
    "ppo sde": (sb3.PPO, "MlpPolicy", VECTOR, FORCE, {**ON, "use_sde": True}, {"squash_output": True}),
    "ppo cnn": (sb3.PPO, "CnnPolicy", IMAGE, spaces.MultiBinary(2), ON, {"share_features_extractor": False}),
    "a2c": (sb3.A2C, "MlpPolicy", spaces.Discrete(5), spaces.MultiDiscrete([2, 3]), {}, {}),
    "a2c choices": (sb3.A2C, "MlpPolicy", spaces.MultiDiscrete([2, 4, 3]), CHOICE, {}, {}),
    "a2c bits": (sb3.A2C, "MlpPolicy", spaces.MultiBinary(4), CHOICE, {}, {}),
    "ppo lstm": (contrib.RecurrentPPO, "MlpLstmPolicy", VECTOR, CHOICE, ON, {"lstm_hidden_size": 4}),
    "dqn": (sb3.DQN, "MlpPolicy", VECTOR, CHOICE, OFF, {}),
    "dqn cnn": (sb3.DQN, "CnnPolicy", IMAGE, CHOICE, OFF, {}),
    "ddpg": (sb3.DDPG, "MlpPolicy", VECTOR, FORCE, OFF, {}),
    "td3 goal": (sb3.TD3, "MultiInputPolicy", GOAL, FORCE, OFF, {}),
    "sac": (sb3.SAC, "MlpPolicy", VECTOR, FORCE, OFF, {}),
    "sac fixed entropy": (sb3.SAC, "MlpPolicy", VECTOR, FORCE, {**OFF, "ent_coef": 0.1}, {}),
    "sac sde": (sb3.SAC, "MlpPolicy", VECTOR, FORCE, {**OFF, "use_sde": True}, {}),
}


def saved(name, folder, **more_options):
    algorithm, policy, observations, actions, settings, options = CASES[name]
    options = {"net_arch": [6, 5], **options, **more_options}
    model = algorithm(policy, Noise(observations, actions), policy_kwargs=options, seed=0, **settings)
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter += torch.randn_like(parameter) / parameter[0].numel() ** 0.5
    model.save(folder / "m.zip")
    return model, folder / "m.zip"


def batch_of(space):
    if isinstance(space, spaces.Dict):
        return {name: batch_of(part) for name, part in space.items()}
    space.seed(0)
    batch = np.stack([space.sample() for _ in range(8)])
    return batch.astype(np.float32) if isinstance(space, spaces.MultiBinary) else batch


@pytest.mark.parametrize("name", CASES)
def test_the_export_acts_as_the_model_does(name, tmp_path):
    model, path = saved(name, tmp_path)
    assert baselines_ckpt.read(path).algorithm == name.split()[0]
    step = runners.onnx(baselines_ckpt.convert(path, tmp_path / "m.safetensors"), tmp_path)
    obs, state = batch_of(CASES[name][2]), None
    inputs = obs if isinstance(obs, dict) else {"obs": obs}
    if "lstm" in name:
        inputs.update(state=np.zeros((8, 8), "f4"), mask=np.zeros(8, "f4"))
        inputs["state"] = step(**inputs)["next_state"]
        _, state = model.predict(obs)
    found = step(**inputs)
    np.testing.assert_allclose(found["action"], model.predict(obs, state, deterministic=True)[0], rtol=1e-4, atol=1e-5)
    if "value" in found:
        value = model.policy.predict_values(model.policy.obs_to_tensor(obs)[0]).detach()[:, 0]
        np.testing.assert_allclose(found["value"], value, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["ppo gaussian", "dqn", "dqn cnn", "td3 goal", "sac"])
def test_a_model_comes_back_from_its_zip_with_its_critics(name, tmp_path):
    model, path = saved(name, tmp_path, activation_fn=torch.nn.ReLU)
    again = baselines_ckpt.to_sb3(path, Noise(*CASES[name][2:4]), **CASES[name][4])
    expected = {key: value for key, value in model.policy.state_dict().items() if "target" not in key}
    assert type(again) is type(model)
    for key, value in expected.items():
        np.testing.assert_allclose(again.policy.state_dict()[key], value, rtol=1e-6, err_msg=key)


def test_a_zip_reads_whole_and_without_torch(tmp_path, capsys):
    model, path = saved("ppo", tmp_path)
    model.learn(4).save(path)
    weights = baselines_ckpt.read(path)
    assert_same({name: weights[name] for name in model.policy.state_dict()}, model.policy.state_dict())
    assert weights["optimizer/policy/state/0/exp_avg"].any() and weights.step == 4
    assert cli.main(["inspect", str(path)]) == 0 and "network:   mlp" in capsys.readouterr().out
    script = "import sys; sys.modules['torch'] = None; import baselines_ckpt; baselines_ckpt.export('m.zip', 'm.onnx')"
    python("-c", script, cwd=tmp_path)


def test_code_of_ones_own_is_named_and_never_run(tmp_path):
    class Mine(sb3.common.torch_layers.FlattenExtractor):
        pass

    _, path = saved("ppo", tmp_path, features_extractor_class=Mine)
    with pytest.raises(CheckpointError, match=r"features extractor is a class of its own.*torch\.onnx"):
        baselines_ckpt.export(path, tmp_path / "m.onnx")


def test_a_default_policy_that_was_given_another_layer_is_refused(tmp_path):
    model, path = saved("ppo", tmp_path)
    model.policy.mlp_extractor.policy_net.extend([torch.nn.Dropout(), torch.nn.Linear(5, 5)])
    model.save(path)
    with pytest.raises(CheckpointError, match=r"left over: mlp_extractor\.policy_net\.5\.weight.*torch\.onnx"):
        baselines_ckpt.export(path, tmp_path / "m.onnx")
