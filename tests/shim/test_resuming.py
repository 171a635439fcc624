"""``Run`` around each algorithm, as a script calls it."""

import warnings

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, CheckpointWarning, Run, read
from baselines_ckpt.compat import tf

from ..support import assert_same, python
from .models import HAS_NETWORKS, OLD_DDPG, learn, new_graph
from .runs import env_for, start


def column(folder, name):
    from baselines import logger

    return logger.read_csv(str(folder / "progress.csv"))[name].tolist()


# Settings under which TensorFlow draws nothing, as its generators are not restored.
GREEDY = {"exploration_fraction": 0.02, "exploration_final_eps": 0, "target_network_update_freq": 7, "print_freq": 1}


@pytest.mark.parametrize(
    "algorithm, stops, options",
    [
        ("deepq", [10, 20], {**GREEDY, "learning_starts": 15, "prioritized_replay": True}),
        ("ddpg", [3, 12], {"noise_type": "normal_0.2", "nb_epoch_cycles": 4}),
        pytest.param("her", [3, 28], {"n_cycles": 3}, marks=pytest.mark.master),
    ],
)
def test_off_policy_runs_end_bit_for_bit_as_if_never_stopped(tmp_path, algorithm, stops, options):
    start(algorithm, tmp_path / "straight", 95, logs=tmp_path / "straight-logs", **options)
    for signal_at in [*stops, None]:
        with warnings.catch_warnings():
            warnings.simplefilter("error", CheckpointWarning)
            start(algorithm, tmp_path / "stopped", 95, signal_at, tmp_path / "logs", **options)
    assert read(tmp_path / "stopped").step == read(tmp_path / "straight").step
    assert_same(read(tmp_path / "stopped"), read(tmp_path / "straight"))
    key = {"deepq": "episodes", "ddpg": "total/steps", "her": "train/episode"}[algorithm]
    assert column(tmp_path / "logs", key) == column(tmp_path / "straight-logs", key) != []
    if algorithm == "ddpg":  # its averages are over the whole run
        names = ["return", "episode_steps", "actions_mean", "actions_std", "Q_mean"]
        for name in names if OLD_DDPG else [*names, "return_std"]:
            expected = column(tmp_path / "straight-logs", f"rollout/{name}")
            assert column(tmp_path / "logs", f"rollout/{name}") == pytest.approx(expected, rel=1e-4, abs=1e-6)


@pytest.mark.master
def test_ddpg_that_does_not_train_keeps_the_tensors_that_it_loads(tmp_path):
    start("ddpg", tmp_path / "m", 50)
    with new_graph():
        learn("ddpg", 0, seed=1, load_path=tmp_path / "m").save(tmp_path / "loaded")
    start("ddpg", tmp_path / "m", 50).save(tmp_path / "finished")
    variables = {name: value for name, value in read(tmp_path / "m").items() if not name.startswith("optimizer/")}
    assert any(name.startswith("param_noise_actor/") for name in variables)
    assert_same(read(tmp_path / "loaded"), variables)
    assert_same(read(tmp_path / "finished"), variables)


@pytest.mark.parametrize(
    "algorithm, optimizers", [("trpo_mpi", ["vfadam"]), ("ppo1", ["adam"]), ("gail", ["vfadam", "d_adam"])]
)
def test_counters_and_mpi_adam_go_on(tmp_path, algorithm, optimizers):
    seen = []

    def callback(variables, _):
        state = {name: variables[name] for name in ("timesteps_so_far", "episodes_so_far", "iters_so_far")}
        for name in optimizers:
            state.update({f"{name}.{key}": getattr(variables[name], key) for key in ("m", "v", "t")})
        state.update(baselines_ckpt.capture(tf.get_default_session(), policy_only=True))
        seen.append({**state, "returns": np.array(variables["rewbuffer"], float)})

    options = {"callback": callback, "logs": tmp_path}
    options.update({"timesteps_per_batch": 70} if algorithm == "trpo_mpi" else {})
    batch = options.get("timesteps_per_batch", 20)
    start(algorithm, tmp_path / "m", 2 * batch, **options)
    at_the_end = seen[-1]
    seen.clear()
    start(algorithm, tmp_path / "m", 4 * batch, signal_at=5, **options)
    start(algorithm, tmp_path / "m", 4 * batch, **options)
    assert at_the_end[optimizers[-1] + ".m"].any()
    assert_same(seen[0], at_the_end)
    assert column(tmp_path, "TimestepsSoFar") == [batch, 2 * batch, 3 * batch, 4 * batch]
    assert read(tmp_path / "m").metadata["network"]["head"] == "gaussian"


def test_a_run_that_is_limited_by_iterations_counts_them_from_its_start(tmp_path):
    for signal_at in (25, None):
        start("ppo1", tmp_path / "m", 0, signal_at, max_iters=3)
    assert read(tmp_path / "m").step == 60


def test_a_runs_total_takes_the_place_of_a_limit_on_iterations(tmp_path):
    start("ppo1", tmp_path / "m", 0, max_iters=1, run={"total_timesteps": 40})
    assert read(tmp_path / "m").step == 40


def test_acers_buffer_and_ddpgs_noise_go_on(tmp_path):
    from baselines_ckpt.training import replay

    for _ in range(2):
        start("acer", tmp_path / "acer", 200, signal_at=12)
        start("ddpg", tmp_path / "ddpg", 200, signal_at=12)
    batches = []
    replay.read_into(str(tmp_path / "acer.replay"), replay.Buffer(list, batches.append, None))
    assert len(batches) == 6
    stddev = read(tmp_path / "ddpg").metadata["resume"]["algorithm"]["agent.param_noise.current_stddev"]
    assert abs(np.log(stddev / 0.2) / np.log(1.01)) == pytest.approx(8 if OLD_DDPG else 4)


def test_deepq_refills_a_lost_buffer_before_it_learns(tmp_path):
    start("deepq", tmp_path / "m", 100, signal_at=20)
    before = read(tmp_path / "m")["deepq_1/beta1_power"]
    (tmp_path / "m.replay").unlink()
    with pytest.warns(CheckpointWarning, match="refills"):
        start("deepq", tmp_path / "m", 100, signal_at=13)
    assert read(tmp_path / "m")["deepq_1/beta1_power"] == pytest.approx(before * 0.9**2)


def test_deepq_ends_with_its_best_model_from_before_the_stop(tmp_path):
    options = {**GREEDY, "learning_starts": 1000, "checkpoint_freq": 5, "print_freq": None, "lr": 0.0}
    start("deepq", tmp_path / "m", 1040, signal_at=1020, **options)
    saved = read(tmp_path / "m")
    saved.metadata["resume"]["algorithm"]["best_return"] = 1e9  # so that nothing later beats it
    baselines_ckpt.write(tmp_path / "m", saved)
    start("deepq", tmp_path / "m", 1040, **{**options, "learning_starts": 10})
    assert (
        read(tmp_path / "m")["deepq_1/beta1_power"]
        == saved["optimizer/best/deepq_1/beta1_power"]
        > saved["deepq_1/beta1_power"]
    )


@pytest.mark.master
def test_a_checkpoint_file_in_deepqs_checkpoint_path_does_not_undo_the_training(tmp_path):
    with new_graph():
        untrained = learn("deepq")
        untrained.save(tmp_path / "model")
        untrained.save(tmp_path / "m.ckpt")
    with new_graph():
        trained = learn("deepq", 30, checkpoint_path=str(tmp_path))
    assert baselines_ckpt.capture(trained)["deepq_1/beta1_power"] == pytest.approx(0.9**20)


@pytest.mark.master
@pytest.mark.parametrize("same_folder", [True, False])
def test_logs_are_one_curve_for_baselines_own_readers(tmp_path, same_folder):
    from baselines import logger
    from baselines.common import plot_util

    class Killed(BaseException):
        pass

    def kill(update):
        if update == 5:
            raise Killed

    folders = [tmp_path / ("logs" if same_folder else f"logs{number}") for number in range(5)]
    options = {"formats": ("csv", "log", "tensorboard"), "run": {"save_every": 60}, "log_interval": 1}
    start("ppo2", tmp_path / "m", 140, 30, folders[0], **options)
    with pytest.raises(Killed), pytest.warns(CheckpointWarning, match="update_fn"):
        start("ppo2", tmp_path / "m", 140, None, folders[1], update_fn=kill, **options)
    with pytest.raises(CheckpointError, match="num_hidden was not given and is now 3"):
        start("ppo2", tmp_path / "m", 140, None, folders[2], num_hidden=3, **options)
    for folder in folders[3:]:  # the second finds the run finished
        start("ppo2", tmp_path / "m", 140, None, folder, **options)
        (result,) = plot_util.load_results(str(folder))
        steps = list(range(20, 141, 20))
        assert result.progress["misc/total_timesteps"].tolist() == steps
        assert result.progress["misc/time_elapsed"].is_monotonic_increasing
        assert result.monitor["l"].tolist() == [10] * 14
        assert logger.read_tb(str(folder / "tb"))["misc/total_timesteps"].tolist() == steps
        assert (folder / "log.txt").read_text().count("misc/nupdates") == 7


@pytest.mark.master
def test_a_network_is_judged_by_what_is_built(tmp_path):
    start("a2c", tmp_path / "m", 10, activation=tf.nn.relu)
    with pytest.raises(CheckpointError, match=r"activation was tf\.nn\.relu and is now not given, and .* relu .* tanh"):
        start("a2c", tmp_path / "m", 20)
    with new_graph(), pytest.warns(CheckpointWarning, match="relu where the model has tanh"):
        learn("a2c", env=env_for("a2c"), load_path=tmp_path / "m")
    start("a2c", tmp_path / "m", 20, activation=tf.nn.relu, num_layers=2)
    assert read(tmp_path / "m").step == 20


def test_a2cs_learning_rate_goes_on(tmp_path):
    import inspect

    start("a2c", tmp_path / "m", 40, signal_at=20, lr=0.01)
    model = start("a2c", tmp_path / "m", 40, lr=0.01)
    assert inspect.getclosurevars(inspect.unwrap(model.train)).nonlocals["lr"].value() == pytest.approx(0)


@pytest.mark.master
def test_a_model_class_of_ones_own_is_saved_and_resumed(tmp_path):
    from baselines.common.tf_util import initialize

    class Own:
        loss_names = ("loss",)

        def __init__(self, policy, nbatch_act, **_):
            self.act_model = policy(nbatch_act, 1, tf.get_default_session())
            self.step, self.value, self.initial_state = self.act_model.step, self.act_model.value, None
            self.count = tf.assign_add(tf.Variable(0, name="minibatches"), 1)
            initialize()

        def train(self, *_):
            return [self.count.eval()]

    for signal_at in (5, None):
        start("ppo2", tmp_path / "m", 60, signal_at, model_fn=Own, noptepochs=1)
    assert read(tmp_path / "m")["minibatches"] == 6


def test_only_the_first_learn_of_a_run_is_saved(tmp_path):
    with Run(tmp_path / "m"), pytest.warns(CheckpointWarning, match="only the first learn"):
        for algorithm in ("a2c", "ppo2"):
            with new_graph():
                learn(algorithm, 20)
    assert read(tmp_path / "m").algorithm == "a2c"


@pytest.mark.master
def test_a_signal_that_kills_the_envs_workers_still_saves(tmp_path):
    script = """if True:
        import os, signal, baselines_ckpt
        from baselines_ckpt.compat import gym
        from baselines.common.vec_env import SubprocVecEnv
        from baselines.ppo2 import ppo2

        def preempt(frac):
            if frac < 0.9:  # the third update has begun
                step = env.step_async
                env.step_async = lambda actions: (os.killpg(0, signal.SIGTERM), env.ps[0].join(), step(actions))
            return 1e-3

        os.setsid()
        env = SubprocVecEnv([lambda: gym.make("CartPole-v1")], context="fork")
        with baselines_ckpt.Run("m"):
            ppo2.learn(network="mlp", env=env, total_timesteps=160, nsteps=16, lr=preempt)
    """
    done = python("-c", script, master=True, cwd=tmp_path, check=False)
    assert done.returncode == 143 and read(tmp_path / "m").step == 32, done.stderr


@pytest.mark.parametrize("paths", ["aaa", "abc"])
def test_the_stages_of_a_curriculum_keep_their_logs_and_all_train(tmp_path, monkeypatch, paths):
    from baselines import logger

    def script(signal_in=None):
        monkeypatch.setattr("baselines_ckpt.training.attempt._totals_reached", {})  # as in a new process
        with logger.scoped_configure(str(tmp_path), ["csv"]), warnings.catch_warnings():
            warnings.simplefilter("error", CheckpointWarning)
            for stage, name in enumerate(paths):
                env = env_for("ppo2", 5 if stage == signal_in else None, str(tmp_path / str(stage)))
                with new_graph(), Run(tmp_path / name, resume=True):
                    learn("ppo2", 40 * paths[: stage + 1].count(name), env=env, log_interval=1)

    with pytest.raises(SystemExit, match="143"):
        script(signal_in=1)
    script()
    steps = column(tmp_path, "misc/total_timesteps" if HAS_NETWORKS else "total_timesteps")
    assert steps == ([20, 40, 60, 80, 100, 120] if paths == "aaa" else [20, 40] * 3)


def test_a_stage_whose_total_is_already_reached_is_not_passed_over_in_silence(tmp_path):
    start("ppo2", tmp_path / "m", 20)
    with pytest.warns(CheckpointWarning, match="this Run trains nothing"):
        start("ppo2", tmp_path / "m", 20)
