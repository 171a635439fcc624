"""Exported policies against stable-baselines 2.10, which runs only on TensorFlow 1."""

import copy
import functools
import json
import pickle

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, CheckpointWarning
from baselines_ckpt.network import Hints, recognise, roles, summarise

from ..exporters import runners

sb = pytest.importorskip("stable_baselines")

import gym  # noqa: E402
import tensorflow as tf  # noqa: E402
from gym.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete  # noqa: E402
from stable_baselines.common import policies, tf_layers  # noqa: E402
from stable_baselines.common.vec_env import DummyVecEnv, VecNormalize  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

VECTOR = Box(-8, 8, (5,))
PIXELS = Box(0, 255, (36, 40, 2), np.uint8)
SIGNED_IMAGE = Box(-1, 3, (36, 36, 1))
LOPSIDED = Box(np.float32([-1, 0]), np.float32([3, 0.5]))
GOALS = Dict(observation=VECTOR, achieved_goal=Box(-1, 1, (2,)), desired_goal=Box(-1, 1, (2,)))
SHORT = {"n_steps": 1, "nminibatches": 1}  # an LSTM is unrolled for n_steps, which takes long


class Spaces(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self):
        return self.observation_space.sample()

    def step(self, action):
        return self.reset(), 1.0, False, {}


def own_class(**arguments):
    """A policy class as users write them. Being local, it is saved with its code, as one from a script is."""

    class OwnPolicy(policies.FeedForwardPolicy):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs, act_fun=tf.nn.elu, feature_extraction="mlp", **arguments)

    return OwnPolicy


def case(algorithm, policy, observations, actions, network, options=None, **policy_kwargs):
    def build():
        env = Spaces(observations, actions)
        return getattr(sb, algorithm.upper())(policy, env, policy_kwargs=policy_kwargs, **(options or {}))

    return build, (algorithm, network)


CASES = {
    "a2c": case("a2c", "MlpPolicy", VECTOR, Discrete(3), "mlp"),
    "a2c_choices": case("a2c", "MlpPolicy", MultiDiscrete([2, 4, 3]), Discrete(3), "mlp"),
    "a2c_cnn": case("a2c", "CnnPolicy", PIXELS, MultiBinary(3), "cnn"),
    "acer": case("acer", "MlpPolicy", Discrete(6), Discrete(3), "mlp", layers=[7]),
    "acktr": case("acktr", "MlpPolicy", VECTOR, LOPSIDED, "mlp", net_arch=[6, 6], act_fun=tf.nn.relu),
    "ppo1": case(
        "ppo1", "MlpPolicy", MultiBinary(4), MultiDiscrete([2, 3]), "mlp", net_arch=[{"pi": [4], "vf": [4] * 3}]
    ),
    "trpo": case(
        "trpo", "MlpPolicy", VECTOR, Box(-2, 2, (1,)), "mlp", act_fun=functools.partial(tf.nn.leaky_relu, alpha=0.1)
    ),
    "ppo2_own_class": case("ppo2", own_class(net_arch=[8, {"pi": [4, 3], "vf": [6]}]), VECTOR, Discrete(3), "mlp"),
    "ppo2_lstm": case("ppo2", "MlpLstmPolicy", VECTOR, LOPSIDED, "mlp_lstm", SHORT, n_lstm=4),
    "ppo2_lstm_in_net_arch": case(
        "ppo2",
        "MlpLnLstmPolicy",
        VECTOR,
        Discrete(3),
        "mlp_lnlstm",
        SHORT,
        n_lstm=6,
        net_arch=[6, "lstm", 6, {"pi": [6, 6], "vf": [6]}],
    ),
    "ppo2_cnn_lstm": case("ppo2", "CnnLstmPolicy", SIGNED_IMAGE, Discrete(3), "cnn_lstm", SHORT, n_lstm=4),
    "dqn": case("dqn", "LnMlpPolicy", VECTOR, Discrete(3), "mlp", layers=[3]),
    "dqn_square": case("dqn", "MlpPolicy", VECTOR, Discrete(5), "mlp", layers=[5, 5], dueling=False),
    "dqn_cnn": case("dqn", "CnnPolicy", PIXELS, Discrete(3), "cnn", act_fun=tf.tanh),
    "ddpg": case(
        "ddpg",
        "LnMlpPolicy",
        VECTOR,
        LOPSIDED,
        "mlp",
        {"normalize_observations": True, "normalize_returns": True, "observation_range": (-2, 3)},
    ),
    "sac": case("sac", "LnMlpPolicy", VECTOR, LOPSIDED, "mlp", layers=[6]),
    "sac_plain": case("sac", "MlpPolicy", VECTOR, LOPSIDED, "mlp", layers=[6, 4]),
    "td3_cnn": case("td3", "CnnPolicy", PIXELS, LOPSIDED, "cnn", layers=[6, 4]),
    "her": (
        lambda: sb.HER("MlpPolicy", Spaces(GOALS, LOPSIDED), sb.TD3, policy_kwargs={"layers": [6]}),
        ("her", "mlp"),
    ),
}


@functools.lru_cache(maxsize=None)
def model_of(name):
    """With random weights, since biases and norms start out as zeros and ones, which hide a mix-up."""
    model = CASES[name][0]()
    inner = getattr(model, "model", model)
    random = np.random.RandomState(0)
    parameters = inner.get_parameters()
    for variable, array in parameters.items():
        inputs = np.prod(array.shape[:-1]) if array.ndim > 1 else 4
        parameters[variable] = random.normal(size=array.shape) / np.sqrt(inputs)
        if variable.endswith(("runningsumsq:0", "count:0")):
            parameters[variable] = random.uniform(2, 4, size=array.shape)
    inner.load_parameters(parameters)
    return model


def saved(name, folder, form="zip"):
    path = folder / f"{name}.{form}"
    model_of(name).save(str(path), cloudpickle=form != "zip")
    if form == "list":  # as releases before 2.6 wrote it
        data, parameters = sb.PPO2._load_from_file(str(path))
        sb.PPO2._save_to_file_cloudpickle(str(path), data, list(parameters.values()))
    return path


def observations(space, count):
    if isinstance(space, Dict):
        return {name: observations(part, count) for name, part in space.spaces.items()}
    space.seed(count)
    batch = np.array([space.sample() for _ in range(count)])
    return batch.astype(np.float32) if isinstance(space, MultiBinary) else batch


def answers(model, obs, state=None, mask=None):
    """stable-baselines' own outputs, under the names of an export's."""
    if isinstance(model, sb.HER):
        joined = [model.env.convert_dict_to_obs(dict(zip(obs, parts))) for parts in zip(*obs.values())]
        return answers(model.model, np.array(joined))
    if isinstance(model, sb.DQN):
        return {"action": model.predict(obs)[0], "q": model.step_model.step(obs)[1]}
    if isinstance(model, sb.SAC):
        mean, std = model.policy_tf.proba_step(obs)
        return {"action": model.predict(obs)[0], "mean": mean, "logstd": np.log(std)}
    if isinstance(model, (sb.DDPG, sb.TD3)):
        return {"action": model.predict(obs)[0]}

    policy = model.step.__self__
    feed = {policy.obs_ph: obs}
    tensors = {"action": policy.deterministic_action, "value": policy.value_flat}
    if isinstance(model.action_space, Box):
        tensors.update(mean=policy.policy, logstd=policy.proba_distribution.logstd)
    else:
        tensors["logits"] = policy.policy
    if policy.recurrent:
        feed.update({policy.states_ph: state, policy.dones_ph: mask})
        tensors["next_state"] = policy.snew
    outputs = model.sess.run(tensors, feed)
    if isinstance(model, sb.ACER):
        outputs["q"] = model.sess.run(policy.q_value, feed)
        outputs["value"] = (outputs["q"] * policy.proba_step(obs)).sum(axis=1)
    return outputs


def assert_close(found, expected):
    assert sorted(found) == sorted(expected)
    for name in expected:
        assert found[name].shape == expected[name].shape, name
        np.testing.assert_allclose(found[name], expected[name], atol=1e-5, rtol=1e-4, err_msg=name)


def assert_agrees(step, model):
    batch = observations(model.observation_space, 6)
    state = expected_state = getattr(model, "initial_state", None)
    if isinstance(batch, dict):
        assert_close(step(**batch), answers(model, batch))
    elif state is None:
        # Some algorithms fix the size of the batch at the number of envs.
        for obs in batch:
            assert_close(step(obs=obs[None]), answers(model, obs[None]))
    else:
        for obs, mask in zip(batch, np.float32([[1], [0], [0], [1], [0], [0]])):
            found = step(obs=obs[None], state=state, mask=mask)
            expected = answers(model, obs[None], expected_state, mask)
            assert_close(found, expected)
            state, expected_state = found["next_state"], expected["next_state"]


@pytest.mark.filterwarnings("ignore::baselines_ckpt.CheckpointWarning")
@pytest.mark.parametrize("form", ["zip", "pkl", "list"])
@pytest.mark.parametrize("name", CASES)
def test_an_export_agrees_with_stable_baselines(name, form, tmp_path):
    weights = baselines_ckpt.read(saved(name, tmp_path, form))
    assert weights.named == (form != "list")
    assert summarise(weights) == CASES[name][1]
    assert_agrees(runners.onnx(weights, tmp_path), model_of(name))
    assert bool(recognise(weights, Hints()).assumptions) == (name == "ppo2_own_class")


@pytest.mark.parametrize("form", ["zip", "list"])
@pytest.mark.parametrize("suffix", ["safetensors", "ckpt"])
def test_a_converted_save_still_exports(form, suffix, tmp_path):
    converted = tmp_path / f"converted.{suffix}"
    baselines_ckpt.convert(saved("ppo2_lstm", tmp_path, form), converted)
    assert_agrees(runners.onnx(converted, tmp_path), model_of("ppo2_lstm"))


@pytest.mark.parametrize("form", ["zip", "pkl"])
def test_the_settings_are_plain_json(form, tmp_path):
    settings = baselines_ckpt.read(saved("ddpg", tmp_path, form)).metadata["stable_baselines"]
    assert json.loads(json.dumps(settings, allow_nan=False)) == settings
    assert settings["policy"] == {"class": "stable_baselines.ddpg.policies.LnMlpPolicy"}
    assert settings["action_space"] == {
        "type": "Box",
        "shape": [2],
        "dtype": "float32",
        "low": [-1, 0],
        "high": [3, 0.5],
    }
    assert settings["hyperparameters"]["actor_lr"] == 1e-4
    assert settings["hyperparameters"]["return_range"] == ["-inf", "inf"]


def test_a_constant_is_recovered_from_the_schedule_that_training_made_of_it(tmp_path):
    model = sb.PPO2("MlpPolicy", Spaces(VECTOR, Discrete(2)), learning_rate=0.003, cliprange=lambda left: left, **SHORT)
    model.learn(1).save(str(tmp_path / "trained.zip"))
    assert callable(model.learning_rate)
    hyperparameters = baselines_ckpt.read(tmp_path / "trained.zip").metadata["stable_baselines"]["hyperparameters"]
    assert hyperparameters["learning_rate"] == 0.003
    assert "cliprange" not in hyperparameters


def test_what_a_class_of_ones_own_hides_is_reported(tmp_path):
    assert recognise(baselines_ckpt.read(saved("ppo2_own_class", tmp_path)), Hints()).assumptions == (
        "the policy class OwnPolicy uses its layers as the stock classes do",
        "the activation is elu (--activation)",
    )


def test_a_list_whose_branches_are_ambiguous_says_how_it_was_read(tmp_path):
    weights = baselines_ckpt.read(saved("a2c", tmp_path, "list"))
    weights.metadata["stable_baselines"]["policy"] = {"class": "my_lab.Policy"}
    with pytest.warns(CheckpointWarning, match="0 shared, 2 for the policy and 2 for the value"):
        assert_agrees(runners.onnx(weights, tmp_path), model_of("a2c"))


@pytest.mark.parametrize("name", ["dqn", "dqn_cnn", "ddpg", "sac", "td3_cnn"])
@pytest.mark.filterwarnings("ignore::baselines_ckpt.CheckpointWarning")
def test_the_depth_of_a_list_is_read_from_its_shapes(name, tmp_path):
    weights = baselines_ckpt.read(saved(name, tmp_path, "list"))
    settings = weights.metadata["stable_baselines"]
    settings["policy"] = {"class": "my_lab.Policy"}
    settings["policy_kwargs"].pop("layers", None)
    assert_agrees(runners.onnx(weights, tmp_path), model_of(name))


def test_an_activation_that_is_a_lambda_must_be_named(tmp_path):
    model = copy.copy(model_of("acktr"))
    model.policy_kwargs = {**model.policy_kwargs, "act_fun": lambda x: tf.maximum(x, 0)}
    model.save(str(tmp_path / "lambda.zip"))
    with pytest.raises(CheckpointError, match=r"acktr save whose activation is a function of its own.*--activation"):
        runners.onnx(tmp_path / "lambda.zip", tmp_path)
    assert_agrees(runners.onnx(tmp_path / "lambda.zip", tmp_path, activation="relu"), model)
    assert summarise(baselines_ckpt.read(tmp_path / "lambda.zip")) == ("acktr", "mlp")


def test_an_activation_that_the_save_contradicts_is_refused(tmp_path):
    with pytest.raises(CheckpointError, match="records the activation relu"):
        runners.onnx(saved("ddpg", tmp_path), tmp_path, activation="tanh")


def test_a_cnn_of_ones_own_is_refused_even_with_the_stock_variables(tmp_path):
    model = copy.copy(model_of("a2c_cnn"))
    model.policy_kwargs = {"cnn_extractor": lambda images: tf_layers.conv_to_fc(images)}
    model.save(str(tmp_path / "own.zip"))
    with pytest.raises(CheckpointError, match="a2c save, but its CNN is not nature_cnn"):
        runners.onnx(tmp_path / "own.zip", tmp_path)
    assert summarise(baselines_ckpt.read(tmp_path / "own.zip")) == ("a2c", "custom")


@pytest.mark.parametrize("name", ["trpo", "dqn", "ddpg", "sac"])
def test_a_policy_acts_the_same_without_what_only_training_needs(name, tmp_path):
    weights = baselines_ckpt.read(saved(name, tmp_path))
    policy = roles.policy_part(weights)
    assert len(policy) < len(weights)
    assert_agrees(runners.onnx(policy, tmp_path), model_of(name))


def test_a_variable_without_a_place_is_refused(tmp_path):
    weights = baselines_ckpt.read(saved("a2c", tmp_path))
    with pytest.raises(
        CheckpointError, match=r"a stock policy: these variables are left over: model/gain;.*export that checkpoint"
    ):
        recognise(weights.replace({**weights, "model/gain": np.ones(5)}), Hints())


@pytest.mark.parametrize("name", ["sac_plain", "her"])
def test_the_critics_in_a_list_get_the_names_that_later_releases_gave_them(name, tmp_path):
    def critics(form):
        arrays = recognise(baselines_ckpt.read(saved(name, tmp_path, form)), Hints()).arrays
        return {variable: array.tolist() for variable, array in arrays.items() if variable.startswith("model/values")}

    assert "model/values_fn/qf2/qf2/kernel" in critics("list")
    assert critics("list") == critics("zip")


@pytest.mark.parametrize("name", ["ppo2_lstm_in_net_arch", "dqn", "sac"])
def test_a_list_that_is_cut_short_is_refused(name, tmp_path):
    weights = baselines_ckpt.read(saved(name, tmp_path, "list"))
    for count in range(1, 7):
        short = baselines_ckpt.Checkpoint.unnamed(list(weights.values())[:count], weights.metadata)
        with pytest.raises(CheckpointError, match="fits none of that library's policies"):
            recognise(short, Hints())
        assert summarise(short) == (CASES[name][1][0], "custom")


@pytest.mark.parametrize("key", ["algorithm", "policy", "policy_kwargs", "observation_space", "hyperparameters"])
def test_damaged_settings_get_a_clear_error(key, tmp_path):
    weights = baselines_ckpt.read(saved("a2c", tmp_path))
    weights.metadata["stable_baselines"][key] = 7
    with pytest.raises(CheckpointError, match="settings are incomplete or damaged"):
        recognise(weights, Hints())


def trained_statistics(**options):
    env = VecNormalize(DummyVecEnv([lambda: Spaces(VECTOR, Discrete(3))]), **options)
    env.observation_space.seed(0)
    env.reset()
    for _ in range(5):
        env.step([0])
    return env


@pytest.mark.filterwarnings("ignore::baselines_ckpt.CheckpointWarning")
@pytest.mark.parametrize(
    "file, options", [("vec_normalize.pkl", {"clip_obs": 0.7, "epsilon": 0.5}), ("obs_rms.pkl", {})]
)
def test_statistics_normalise_as_vec_normalize_does(file, options, tmp_path):
    env = trained_statistics(**options)
    env.save(str(tmp_path / "vec_normalize.pkl"))
    env.save_running_average(str(tmp_path))

    statistics = baselines_ckpt.read(tmp_path / file)
    np.testing.assert_array_equal(statistics["ob_rms/std"], env.obs_rms.var)
    assert statistics["ob_rms/count"] == env.obs_rms.count
    step = runners.onnx(saved("a2c", tmp_path), tmp_path, normalize=tmp_path / file)
    for obs in observations(VECTOR, 6)[:, None]:
        assert_close(step(obs=obs), answers(model_of("a2c"), env.normalize_obs(obs)))


def test_statistics_that_were_not_applied_to_observations_are_not_offered_for_them(tmp_path):
    env = trained_statistics(norm_obs=False)
    for content in (env, env.ret_rms):
        (tmp_path / "statistics.pkl").write_bytes(pickle.dumps(content))
        assert list(baselines_ckpt.read(tmp_path / "statistics.pkl")) == [
            "ret_rms/mean",
            "ret_rms/std",
            "ret_rms/count",
        ]
