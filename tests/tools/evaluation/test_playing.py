"""Which actions reach the env, and what is counted."""

import json

import numpy as np
import pytest

from baselines_ckpt import Checkpoint, CheckpointError, CheckpointWarning, envs, evaluate
from baselines_ckpt.network.description import heads, layers, records
from baselines_ckpt.network.description.schema import Network, Observation
from baselines_ckpt.tools.evaluation import atari

from .support import Scripted, box, cartpole, gym, linear, spaces


def actions_of(save, action_space, length=1, **options):
    env = Scripted(box(1), [1.0], action_space, length)
    evaluate(save, env, 1, **options)
    return env.actions


def plain_loop(env):
    """Five episodes of pushing the cart to where the pole leans."""
    env.seed(7)
    returns = []
    for _ in range(5):
        observation, total, done = env.reset(), 0, False
        while not done:
            observation, reward, done, _ = env.step(int(observation[2] > 0))
            total += reward
        returns.append(total)
    return returns


@pytest.mark.parametrize("given", [None, "CartPole-v1", gym.make("CartPole-v1")], ids=["recorded", "id", "object"])
def test_returns_are_those_of_a_plain_loop(given):
    is_object = hasattr(given, "step")
    expected = plain_loop(envs.make(given) if is_object else envs.make("CartPole-v1"))
    result = evaluate(linear([[0, 0], [0, 0], [0, 1], [0, 0]], env="CartPole-v1"), given, 5, seed=7)
    assert (result.env, result.returns, result.success_rate) == ("CartPole-v1", expected, None)
    assert result.mean == np.mean(expected)
    assert result.std == np.std(expected) > 0


def test_a_seed_repeats_drawn_actions():
    first, again, other = [evaluate(cartpole(1), sample=True, seed=seed).returns for seed in (1, 1, 2)]
    assert first == again != other


def test_a_seed_reaches_the_global_generator_and_leaves_it_as_it_was():
    class Noisy(Scripted):
        def step(self, action):
            return self.observation, np.random.rand(), True, None

    env = Noisy(box(4), np.zeros(4), spaces.Discrete(2))
    np.random.seed(5)
    assert evaluate(cartpole(1), env, seed=0).returns == evaluate(cartpole(1), env, seed=0).returns
    assert np.random.rand() == np.random.RandomState(5).rand()


def test_choices_are_the_likeliest_or_drawn():
    save = linear([np.log([0.2, 0.8])])
    assert actions_of(save, spaces.Discrete(2), 50) == [1] * 50
    assert np.mean(actions_of(save, spaces.Discrete(2), 2000, sample=True, seed=0)) == pytest.approx(0.8, abs=0.03)


def test_continuous_actions_are_clipped_and_shaped_to_the_space():
    save = linear([[-9, 0.5, 9, 0]], head=heads.Gaussian("logstd"), logstd=np.full((1, 4), np.log(0.1), "f4"))
    space = spaces.Box(-2, 2, (2, 2), np.float32)
    (action,) = actions_of(save, space)
    assert action.tolist() == [[-2, 0.5], [2, 0]] and action.dtype == np.float32
    drawn = actions_of(save, space, 1000, sample=True, seed=0)
    np.testing.assert_allclose(np.std(drawn, axis=0), [[0, 0.1], [0, 0.1]], atol=0.01)


@pytest.mark.parametrize(
    "head, space, expected",
    [
        (heads.MultiCategorical((2, 3)), spaces.MultiDiscrete([2, 3]), [0, 2]),
        (heads.Bernoulli(), spaces.MultiBinary(5), [1, 0, 0, 1, 1]),
    ],
)
def test_several_choices_at_once(head, space, expected):
    (action,) = actions_of(linear([[1, -1, -1, 1, 2]], head=head), space)
    assert action.tolist() == expected and space.contains(action)


def test_observations_that_are_several_choices():
    chain = (layers.MultiOneHot((2, 3)), layers.Dense("out/"))
    network = Network(Observation((2,), "int64"), heads.Categorical(), policy=chain)
    weights = {"out/w": np.diag(np.float32([1, 1, 2, 2, 2])), "out/b": np.zeros(5, np.float32)}
    env = Scripted(spaces.MultiDiscrete([2, 3]), np.array([0, 1]), spaces.Discrete(5), length=1)
    evaluate(Checkpoint(weights, {"network": records.to_json(network)}), env, 1)
    assert env.actions == [3]


def test_a_refusal_speaks_of_playing():
    with pytest.raises(CheckpointError, match="cannot play these weights"):
        evaluate(Checkpoint({"odd": np.zeros(3)}), "CartPole-v1")


def test_sampling_from_q_values_warns():
    with pytest.warns(CheckpointWarning, match="no distribution"):
        assert actions_of(linear([[0, 0.01]], head=heads.QValues()), spaces.Discrete(2), 20, sample=True) == [1] * 20


def test_a_nan_action_never_reaches_the_env():
    with pytest.raises(CheckpointError, match="NaN"):
        actions_of(linear([[np.nan]], head=heads.Deterministic()), box(1, 1))


def test_a_recurrent_policy_remembers_until_an_episode_or_a_life_ends():
    network = Network(Observation((1,), "float32"), heads.Deterministic(), shared=(layers.Lstm("lstm/"),))
    # With all gates open, the cell counts up by 0.1 a step.
    biases = np.array([30, 30, 30, np.arctanh(0.1)], "f4")
    arrays = {"lstm/wx": np.zeros((1, 4), "f4"), "lstm/wh": np.zeros((1, 4), "f4"), "lstm/b": biases}
    env = Scripted(box(1), [0.0], box(1, 1), infos=[{}, {}, {}, {atari.LIFE_LOST: True}])
    evaluate(Checkpoint(arrays, {"network": records.to_json(network)}), env, 2)
    np.testing.assert_allclose(np.arctanh(env.actions).ravel(), [0.1, 0.2, 0.3, 0.1, 0.1, 0.2], atol=1e-5)


def test_a_goal_policy_gets_each_part_and_succeeds_by_the_last_step():
    space = spaces.Dict({"observation": box(1), "achieved_goal": box(1), "desired_goal": box(1)})
    observation = {"desired_goal": [0.3], "achieved_goal": [0.2], "observation": [0.1]}
    infos = [{"is_success": np.float32(success)} for success in (1, 0, 0, 1, 0, 0, 0, 0)]
    env = Scripted(space, observation, box(3, 1), length=2, infos=infos)
    save = linear(np.eye(3), head=heads.Deterministic(), observation=Observation.with_goal(1, 1))
    assert evaluate(save, env, 4).success_rate == 0.25
    np.testing.assert_allclose(env.actions[0], [0.1, 0.2, 0.3])


@pytest.mark.parametrize("length, cut_short", [(None, 2), (5, 0)])
def test_max_steps(length, cut_short):
    result = evaluate(cartpole(1), Scripted(box(4), np.zeros(4), spaces.Discrete(2), length), 2, max_steps=5)
    assert (result.returns, result.lengths, result.cut_short) == ([5, 5], [5, 5], cut_short)


def test_a_nan_return_is_still_json():
    class Broken(Scripted):
        def step(self, action):
            return self.observation, np.nan, True, {}

    result = evaluate(cartpole(1), Broken(box(4), np.zeros(4), spaces.Discrete(2)), 1)
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["returns"] == [None]


@pytest.mark.parametrize("name, value", [("episodes", 0), ("max_steps", 0), ("seed", -1), ("seed", 2**32)])
def test_bad_numbers(name, value):
    with pytest.raises(CheckpointError, match=f"{name} is {value}"):
        evaluate(cartpole(1), **{name: value})
