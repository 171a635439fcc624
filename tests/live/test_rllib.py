"""Running RLlib algorithms. Each is trained before it is loaded into, which is when RLlib's own setters go quiet."""

import pickle
import warnings

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, CheckpointWarning, capture, load, read, save

from ..ray_support import CURRENT, STACKS, checkpoint, current_only, dqn, learned_weights, on_runners, ppo, ray, running
from ..support import assert_same

pytestmark = pytest.mark.filterwarnings("error::baselines_ckpt.errors.CheckpointWarning")

FILES = ["policy.pt", "policy.safetensors", "policy.joblib"]
FILTER = "observation_filter"


@pytest.fixture
def trained():
    with running() as build:

        def train(config):
            algorithm = build(config)
            algorithm.train()
            return algorithm

        yield train


def behaviour(algorithm, policy="default_policy", agent=None):
    """Each runner's weights, and the logits that it gives for raw observations. This goes through RLlib alone."""

    def probe(runner):
        import torch

        raw = np.linspace(-1, 1, 12, dtype="f4").reshape(3, 4)
        if hasattr(runner, "policy_map"):
            acting = runner.policy_map[policy]
            filters = [
                link.filter for link in getattr(acting.agent_connectors, "connectors", ()) if hasattr(link, "filter")
            ]
            normalise = (filters or [runner.filters[policy]])[0]
            seen = np.stack([normalise(row, update=False) for row in raw])
            weights, outputs = acting.get_weights(), acting.compute_actions_from_input_dict(sample_batch(seen))[2]
        else:
            module = runner.module if agent is None else runner.module[policy]
            normalise = runner._env_to_module.connectors[0]._filters[agent]
            seen = torch.from_numpy(np.stack([normalise(row, update=False) for row in raw]))
            weights, outputs = module.get_state(), module.forward_inference({"obs": seen})
        logits = np.array(outputs["action_dist_inputs"].tolist())
        return {"logits": logits, **{name: array.copy() for name, array in weights.items()}}

    def sample_batch(observations):
        from ray.rllib.policy.sample_batch import SampleBatch

        return SampleBatch({"obs": observations})

    return on_runners(algorithm, probe)


def assert_all_act_like(algorithm, wanted, runners, **which):
    found = behaviour(algorithm, **which)
    assert len(found) == runners
    for one in found:
        assert_same(one, wanted)


def assert_trains_on_from(algorithm, start):
    """Two steps of Adam move a weight by about twice the learning rate; another seed is far further off."""
    algorithm.train()
    assert 0 < max(np.abs(array - start[name]).max() for name, array in learned_weights(algorithm).items()) < 0.02


def without_filter(weights):
    return {name: array for name, array in weights.items() if not name.startswith(FILTER)}


@pytest.mark.parametrize("stack", STACKS)
def test_a_load_reaches_the_learner_every_runner_and_the_filter(trained, tmp_path, stack):
    source, target = trained(ppo(stack, 0)), trained(ppo(stack, 1, evaluate=True))
    wanted, learned, before = behaviour(source)[0], learned_weights(source), capture(target)
    assert not np.allclose(behaviour(target)[0]["logits"], wanted["logits"], atol=1e-4)

    for path in [*(save(source, tmp_path / file) for file in FILES), checkpoint(source, tmp_path / "rllib")]:
        load(target, before)
        report = load(target, path)
        assert not report.skipped and not report.unused
        assert_same(learned_weights(target), learned)
        assert_all_act_like(target, wanted, runners=2)
    assert_trains_on_from(target, learned)


@current_only
@pytest.mark.parametrize("stack, local_runner", [("new", False), ("old", True)])
def test_a_load_reaches_a_remote_runner(trained, tmp_path, stack, local_runner):
    source = trained(ppo(stack, 0))
    target = trained(ppo(stack, 1, runners=1).env_runners(create_local_env_runner=local_runner))
    assert_same(read(checkpoint(target, tmp_path)), capture(target))
    load(target, capture(source))
    assert_all_act_like(target, behaviour(source)[0], runners=1 + local_runner)
    assert_same(capture(target), capture(source))

    assert_trains_on_from(target, learned_weights(source))
    gained = capture(target)[f"{FILTER}/count"] - capture(source)[f"{FILTER}/count"]
    assert 64 <= gained < 128  # one batch of observations, and none from before the load


@pytest.mark.parametrize("stack", STACKS)
def test_one_policy_of_several_is_saved_and_loaded(trained, tmp_path, stack):
    source, target = (trained(ppo(stack, seed, agents={0: "p0", 1: "p1"}, evaluate=True)) for seed in (0, 1))
    with pytest.raises(CheckpointError, match=r"2 policies.*'p0', 'p1'"):
        save(source, tmp_path / "policy")
    with pytest.raises(CheckpointError, match=r"no policy 'p2'.*'p0', 'p1'"):
        load(target, capture(source, policy="p1"), policy="p2")
    folder = checkpoint(source, tmp_path / "rllib")
    snapshot = read(baselines_ckpt.Snapshots(tmp_path / "snapshots").add(source, 1, policy="p1").path)
    assert_same(snapshot, read(folder, "p1"))
    assert (snapshot.metadata["algorithm"], snapshot.metadata["policy"]) == ("PPO", "p1")

    others = behaviour(target, "p0", 0)
    load(target, folder, policy="p1")
    assert_all_act_like(target, behaviour(source, "p1", 1)[0], runners=2, policy="p1", agent=1)
    for found, before in zip(behaviour(target, "p0", 0), others):
        assert_same(found, before)

    load(target, snapshot, policy="p0")
    assert_same(learned_weights(target, "p0"), learned_weights(source, "p1"))
    target.train()


@pytest.mark.parametrize("stack", STACKS)
def test_a_mismatch_is_reported_before_anything_changes(trained, stack):
    normalised, raw = trained(ppo(stack, 0)), trained(ppo(stack, 1, normalise=False))
    with pytest.warns(CheckpointWarning, match=f"the save is normalised.*{FILTER}"):
        assert f"{FILTER}/mean" in load(raw, capture(normalised)).unused
    with pytest.warns(CheckpointWarning, match=f"no statistics for.*{FILTER}"):
        assert f"{FILTER}/mean" in load(normalised, capture(raw)).skipped

    before = capture(normalised)
    shifted = {name: array + 1 for name, array in before.items()}
    first, *_, last = without_filter(before)
    for faulty in [{**shifted, last: np.zeros(5, "f4")}, {f"other.{name}": shifted[name] for name in (first, last)}]:
        with pytest.raises(CheckpointError, match="does not fit"):
            load(normalised, faulty)
    assert_same(capture(normalised), before)

    load(normalised, shifted, only=[first, FILTER])
    assert_same(capture(normalised), {**shifted, **without_filter(before), first: shifted[first]})


def test_dqn_comes_back_with_its_target_network(trained, tmp_path):
    stack = "new" if CURRENT else "old"  # Ray 2.61 fails to build DQN's replay buffer on the old stack
    source, target = trained(dqn(stack, 0)), trained(dqn(stack, 1))
    load(target, save(source, tmp_path / "dqn.pt"))
    assert_same(learned_weights(target), learned_weights(source))
    if stack == "old":
        assert_torch_cannot_save(source.get_policy().model, tmp_path)
        assert_same(target.get_policy().target_model.state_dict(), learned_weights(source))
    else:
        assert any("target" in name for name in learned_weights(source))
    target.train()


@current_only
def test_policy_only_leaves_out_target_networks_and_a_load_fills_them(trained):
    source, target = trained(dqn("new", 0)), trained(dqn("new", 1))
    learned, weights = learned_weights(source), capture(source, policy_only=True)
    assert set(weights) == {name for name in learned if "target" not in name} != set(learned)
    load(target, weights)
    assert_same(learned_weights(target), {name: learned[name.replace("_target_", "")] for name in learned})


@current_only
def test_an_opponent_leaves_alone_the_filters_that_it_shares_with_the_learner(trained):
    def either_side(agent, episode, **_):
        return "main" if int(episode.id_, 16) % 2 == agent else "opponent"

    config = ppo("new", agents={0: "main", 1: "opponent"})
    algorithm = trained(config.multi_agent(policy_mapping_fn=either_side, policies_to_train=["main"]))
    early = capture(algorithm, policy="main")
    algorithm.train()
    late = capture(algorithm, policy="main")

    with pytest.warns(CheckpointWarning, match=r"agents \[0, 1\] are not loaded"):
        load(algorithm, early, policy="opponent")
    assert_same(capture(algorithm, policy="main"), late)
    assert_same(learned_weights(algorithm, "opponent"), without_filter(early))
    load(algorithm, early, policy="main")
    assert_same(capture(algorithm, policy="main"), early)


@current_only
@pytest.mark.parametrize("name", ["APPO", "IMPALA"])
def test_what_an_algorithm_sends_to_its_remote_runner_does_not_undo_a_load(trained, name):
    from ray.rllib.algorithms.registry import ALGORITHMS

    _, config = ALGORITHMS[name]()
    config.environment("CartPole-v1").env_runners(num_env_runners=1, rollout_fragment_length=16)
    config.training(train_batch_size_per_learner=16, lr=1e-5, broadcast_interval=2).learners(num_learners=0)
    config.training(timeout_s_sampler_manager=300)  # so that each iteration waits for a sample
    algorithm = trained(config.rl_module(model_config={"fcnet_hiddens": [8]}).reporting(min_time_s_per_iteration=0))

    def train_until_a_broadcast():
        version = algorithm._env_runner_state_server.get_version
        before = ray.get(version.remote())
        assert any(algorithm.train() and ray.get(version.remote()) > max(before, 0) for _ in range(50))

    train_until_a_broadcast()
    # As when the runner has not yet sampled since the last broadcast.
    on_runners(algorithm, lambda runner: setattr(runner, "_weights_seq_no", 0))

    always_right = {"pi.net.mlp.0.bias": np.float32([-30, 30])}
    load(algorithm, always_right, only=list(always_right))

    def sampled_actions():
        (episodes,) = algorithm.env_runner_group.foreach_env_runner(lambda r: r.sample(), local_env_runner=False)
        return set(np.concatenate([episode.get_actions() for episode in episodes]))

    assert sampled_actions() == {1}
    for _ in range(2):
        train_until_a_broadcast()
        assert sampled_actions() == {1}


def assert_torch_cannot_save(model, folder):
    import torch

    with pytest.raises((pickle.PicklingError, AttributeError), match=r"(?i)pickle|local object"):
        torch.save(model, folder / "whole.pt")


@pytest.mark.parametrize(
    "stack, memory",
    [("old", "use_lstm"), ("old", "use_attention"), pytest.param("new", "use_lstm", marks=current_only)],
)
def test_a_policy_with_memory_comes_back(trained, tmp_path, stack, memory):
    model = {memory: True, "max_seq_len": 4, "lstm_cell_size": 8}
    source, target = (trained(ppo(stack, seed, **model)) for seed in (0, 1))
    if stack == "old":
        assert_torch_cannot_save(source.get_policy().model, tmp_path)
    load(target, save(source, tmp_path / "policy.pt"))
    assert_same(learned_weights(target), learned_weights(source))
    assert_trains_on_from(target, learned_weights(source))


def test_a_policy_or_its_model_is_saved_and_loaded_by_itself(trained, tmp_path):
    source, target = trained(ppo("old", 0)), trained(ppo("old", 1))
    before = capture(target)
    for file in FILES:
        load(target, before)
        load(target.get_policy(), save(source.get_policy(), tmp_path / file))
        assert_all_act_like(target, behaviour(source)[0], runners=1)
    assert_same(capture(source.get_policy().model), learned_weights(source))
    with pytest.raises(CheckpointError, match="PPOConfig; pass an RLlib Algorithm"):
        capture(source.config)


@pytest.mark.skipif(CURRENT, reason="connectors can no longer be turned off")
def test_without_connectors_the_filter_is_the_workers(trained):
    source, target = trained(ppo("old", 0)), trained(ppo("old", 1).rollouts(enable_connectors=False))
    load(target, capture(source))
    assert_all_act_like(target, behaviour(source)[0], runners=1)
    assert_same(capture(target), capture(source))


@current_only
def test_an_rl_module_is_saved_and_loaded_by_itself(trained, tmp_path):
    source, target = (trained(ppo("new", seed, agents={0: "p0", 1: "p1"}, normalise=False)) for seed in (0, 1))
    acting = source.get_module("p1").get_state()
    path = save(source.env_runner.module, tmp_path / "module", policy="p1")
    assert_same(read(path), acting)

    load(target.get_module("p0"), path)
    assert_same(target.get_module("p0").get_state(), acting)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CheckpointWarning)  # the critic has no place in a runner's module
        load(target.env_runner.module, capture(source, policy="p1"), policy="p1")
    assert_same(target.get_module("p1").get_state(), acting)
