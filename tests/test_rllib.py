"""The RLlib callback, under ``train()`` and under Tune."""

import os

import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, CheckpointWarning, Snapshots, capture, read
from baselines_ckpt.rllib import snapshot_callback, trial_snapshots

from .ray_support import CURRENT, STACKS, current_only, learned_weights, ppo, running
from .support import assert_same


@pytest.fixture(scope="module")
def build():
    with running(num_cpus=2) as build:
        yield build


def policy_return(result, stack):
    if not CURRENT:
        return result["policy_reward_mean"]["p1"]
    return result["env_runners"]["module_episode_returns_mean" if stack == "new" else "policy_reward_mean"]["p1"]


@pytest.mark.parametrize("stack", STACKS)
def test_one_policy_is_kept_by_its_own_return_and_starts_the_next_run(build, tmp_path, stack):
    def config(seed, **options):
        callback = snapshot_callback(tmp_path, 2, policy="p1", **options)
        return ppo(stack, seed, agents={0: "p0", 1: "p1"}).callbacks(callback)

    algorithm = build(config(0, keep_best=1))
    returns = {step: algorithm.train() for step in range(1, 9)}
    returns = {step: policy_return(returns[step], stack) for step in (2, 4, 6, 8)}
    snapshots, best = Snapshots(tmp_path), max(reversed(returns), key=returns.get)
    assert {snapshot.step: snapshot.score for snapshot in snapshots} == {step: returns[step] for step in (best, 8)}
    assert_same(read(snapshots.latest()), capture(algorithm, policy="p1"))

    started = build(config(1, start_from=snapshots.latest()))
    assert_same(learned_weights(started, "p1"), learned_weights(algorithm, "p1"))


def test_a_metric_of_ones_own(build, tmp_path):
    for metric in ("training_iteration", "no/such"):
        algorithm = build(ppo(STACKS[0]).callbacks(snapshot_callback(tmp_path / metric, 1, metric=metric)))
        if metric == "no/such":
            with pytest.warns(CheckpointWarning, match="no 'no/such'"):
                algorithm.train()
        else:
            algorithm.train()
    assert [Snapshots(tmp_path / name)[1].score for name in ("training_iteration", "no/such")] == [1, None]


def test_the_last_iteration_is_kept_when_the_algorithm_stops(build, tmp_path):
    algorithm = build(ppo(STACKS[0]).callbacks(snapshot_callback(tmp_path, 2, metric="training_iteration")))
    for _ in range(3):
        algorithm.train()
    last = capture(algorithm)
    baselines_ckpt.load(algorithm, Snapshots(tmp_path).latest())
    algorithm.stop()
    assert [(snapshot.step, snapshot.score) for snapshot in Snapshots(tmp_path)] == [(2, 2), (3, 3)]
    assert_same(read(Snapshots(tmp_path)[3]), last)


def test_mistakes_show_before_training(build, tmp_path):
    with pytest.raises(CheckpointError, match="pass a folder"):
        build(ppo(STACKS[0]).callbacks(snapshot_callback(None)))
    with pytest.raises(CheckpointError, match="no save at"):
        snapshot_callback(tmp_path, start_from=tmp_path / "missing")
    with pytest.raises(CheckpointError, match="no policy 'p9'"):
        build(ppo(STACKS[0]).callbacks(snapshot_callback(tmp_path, policy="p9")))


@current_only
def test_under_tune_each_trial_starts_from_the_save_and_has_its_own_folder(build, tmp_path, monkeypatch):
    from ray import tune

    monkeypatch.chdir(tmp_path)
    source = build(ppo("new", seed=5, normalise=False))
    source.train()
    baselines_ckpt.save(source, "start.safetensors")
    config = ppo("new", normalise=False).training(lr=tune.grid_search([0.0, 0.01]))
    config.callbacks(snapshot_callback("kept", 2, keep_best=1, start_from="start"))
    run = tune.RunConfig(storage_path=str(tmp_path / "tune"), stop={"training_iteration": 2}, verbose=0)
    results = tune.Tuner("PPO", param_space=config, run_config=run).fit()

    assert not results.errors and len(results) == 2
    for result in results:
        (snapshot,) = Snapshots(tmp_path / "kept" / os.path.basename(result.path))
        unchanged = all((array == read("start")[name]).all() for name, array in read(snapshot).items())
        assert snapshot.step == 2 and unchanged == (result.config["lr"] == 0)


def test_under_tune_the_last_snapshot_reaches_the_storage_of_the_experiment(build, tmp_path):
    from ray import air, tune

    config = ppo(STACKS[0]).callbacks(snapshot_callback(None, 2))
    run_config = tune.RunConfig if CURRENT else air.RunConfig
    run = run_config(name="sweep", storage_path=str(tmp_path), stop={"training_iteration": 3}, verbose=0)
    results = tune.Tuner("PPO", param_space=config, run_config=run).fit()

    for experiment in (results, tmp_path / "sweep"):
        ((trial, snapshots),) = trial_snapshots(experiment).items()
        assert trial == os.path.basename(results[0].path)
        assert [snapshot.step for snapshot in snapshots] == [2, 3]
    assert_same(read(results[0]), read(snapshots.latest()))
