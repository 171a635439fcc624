"""Every algorithm, in every format."""

import shutil

import joblib
import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointWarning
from baselines_ckpt.compat import tf
from baselines_ckpt.network import roles

from ..support import FORMATS, assert_same
from .models import HAS_NETWORKS, OLD_DDPG, SETTINGS, learn, new_graph, session_of, variables

# The fewest steps that it takes, where that is not 0.
UNTRAINED = {} if HAS_NETWORKS else {"trpo_mpi": 1}


@pytest.fixture(scope="module", params=[name for name in SETTINGS if name != "ddpg" or not OLD_DDPG])
def trained(request):
    """An old ddpg closes its session, so only a Run saves it."""
    with new_graph():
        model = learn(request.param, 100)
    return request.param, model, session_of(model)


def save(model, path, **options):
    """An old trpo_mpi has no ``save``, and an old deepq's writes an act pickle."""
    return model.save(path, **options) if HAS_NETWORKS else baselines_ckpt.save(model, path, **options)


def load(model, source):
    return model.load(source) if HAS_NETWORKS else baselines_ckpt.load(model, source)


def policy_of(values):
    return {name: value for name, value in values.items() if roles.role(name) != roles.OPTIMIZER}


def test_every_format_restores_every_variable(trained, tmp_path):
    algorithm, model, session = trained
    with new_graph():
        other = learn(algorithm, UNTRAINED.get(algorithm, 0), seed=1)
    untrained = baselines_ckpt.capture(other)
    for format in FORMATS:
        load(other, untrained)
        report = load(other, save(model, tmp_path / format, format=format))
        assert_same(variables(session_of(other)), variables(session))
        assert (report.skipped, report.unused) == ((), ())


def test_learn_takes_a_load_path(trained, tmp_path):
    algorithm, model, session = trained
    if algorithm in UNTRAINED:
        pytest.skip("it cannot be called without training")
    save(model, tmp_path / "m", format="ckpt")
    with new_graph():
        other = learn(algorithm, seed=1, load_path=str(tmp_path / "m"))
    assert_same(policy_of(variables(session_of(other))), policy_of(variables(session)))


@pytest.mark.master
def test_with_no_format_chosen_the_save_is_what_stock_wrote(trained, tmp_path):
    algorithm, model, session = trained
    model.save(str(tmp_path / "m"))
    if algorithm == "trpo_mpi":
        reader = tf.train.load_checkpoint(str(tmp_path / "m"))
        saved = {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}
        assert_same(saved, variables(session))
    else:
        assert [path.name for path in tmp_path.iterdir()] == ["m"]
        assert_same(joblib.load(tmp_path / "m"), {f"{name}:0": value for name, value in variables(session).items()})


def test_a_policy_only_save_is_enough_to_act(trained, tmp_path):
    _, model, session = trained
    path = save(model, tmp_path / "first" / "m", format="ckpt", policy_only=True)
    assert len(baselines_ckpt.read(path)) < len(variables(session))
    moved = shutil.move(str(tmp_path / "first"), str(tmp_path / "moved"))
    with tf.Graph().as_default(), tf.Session() as bare:
        prefix = tf.train.latest_checkpoint(moved)
        tf.train.import_meta_graph(prefix + ".meta").restore(bare, prefix)
        inputs = tf.get_collection("observation") + tf.get_collection("goal")
        feeds = {
            tensor.name: np.full((1, *tensor.shape.as_list()[1:]), 0.5 if tensor.dtype.is_floating else 99)
            for tensor in inputs
        }
        outputs = [tensor.name for tensor in tf.get_collection("head") + tf.get_collection("value")]
        assert len(bare.run(tf.get_collection("action")[0], feeds)) == 1
        found = bare.run(outputs, feeds)
    assert outputs
    assert_same(dict(zip(outputs, found)), dict(zip(outputs, session.run(outputs, feeds))))


@pytest.mark.master
def test_a_policy_only_save_has_just_what_the_outputs_use(trained):
    algorithm, model, _ = trained
    names = list(baselines_ckpt.capture(model, policy_only=True))
    scopes = {"deepq": ("deepq/q_func/", "deepq/eps"), "trpo_mpi": "pi/", "ddpg": ("actor/", "critic/", "obs_rms/")}
    scopes["her"] = ("ddpg/main/", "ddpg/o_stats/", "ddpg/g_stats/")
    assert all(name.startswith(scopes.get(algorithm, f"{algorithm}_model/")) for name in names), names
    assert not any(other.startswith(name + "/") for name in names for other in names), names


@pytest.mark.master
def test_the_meta_holds_no_copy_of_the_weights(tmp_path):
    with new_graph():
        learn("a2c", num_hidden=1000).save(tmp_path / "m.ckpt", policy_only=True)
    assert (tmp_path / "m.ckpt.meta").stat().st_size < 10**6 < (tmp_path / "m.ckpt.data-00000-of-00001").stat().st_size


@pytest.mark.master
def test_ddpg_acts_with_the_loaded_policy_even_through_its_noisy_copy():
    with new_graph():
        source = learn("ddpg", 40)
    with new_graph():
        target = learn("ddpg", seed=1)
    target.load(baselines_ckpt.capture(source, policy_only=True))
    observation = np.array([1000, 0, -50], "float32")
    np.testing.assert_array_equal(target.step(observation)[0], source.step(observation, apply_noise=False)[0])


@pytest.mark.master
def test_a_ppo2_policy_loads_into_a2c(tmp_path):
    with new_graph():
        source = learn("ppo2", 40)
    with new_graph(), pytest.warns(CheckpointWarning) as caught:
        target = learn("a2c", seed=1, load_path=source.save(tmp_path / "m"))
    assert "'ppo2_model' into the model's scope 'a2c_model'" in str([warning.message for warning in caught])
    assert target.value(np.ones((1, 4))) == source.value(np.ones((1, 4)))


@pytest.mark.master
@pytest.mark.parametrize("format", ["ckpt", "safetensors"])
def test_deepq_keeps_its_private_saves_as_stock(tmp_path, format):
    from baselines import deepq

    from .models import gym

    baselines_ckpt.configure(save_format=format)
    with new_graph() as session:
        options = {"checkpoint_path": str(tmp_path / "best"), "checkpoint_freq": 10, "learning_starts": 1000}
        act = learn("deepq", 1030, env=gym.make("TinyImage-v0"), num_hidden=4, **options)
        act.save_act(str(tmp_path / "act.pkl"))
        act.save(path=tmp_path / "public")
    assert [path.name for path in (tmp_path / "best").iterdir()] == ["model"]
    assert len(joblib.load(tmp_path / "best" / "model")) == len(variables(session))
    assert baselines_ckpt.read(tmp_path / "public").format == format
    with new_graph():
        again = deepq.load_act(str(tmp_path / "act.pkl"))
        loaded = baselines_ckpt.capture(again)
        tf.get_default_session().__exit__(None, None, None)  # load_act enters a session and never leaves it
    assert_same(loaded, policy_of(variables(session)))


@pytest.mark.master
def test_her_still_pickles_its_policy(tmp_path):
    with new_graph() as session:
        learn("her", 10, save_path=str(tmp_path))
    assert len(baselines_ckpt.read(tmp_path / "policy_best.pkl")) == len(variables(session))
    with new_graph() as other_session:
        learn("her", seed=1, load_path=tmp_path / "policy_best.pkl")
    assert_same(variables(other_session), variables(session))


@pytest.mark.parametrize(
    "algorithm, names",
    [
        ("ppo2", ["checkpoints/00001", "checkpoints/00002", "checkpoints/00004"]),
        ("acktr", ["checkpoint00001", "checkpoint00002", "checkpoint00004"]),
    ],
)
def test_save_interval_follows_the_chosen_format(tmp_path, algorithm, names):
    from baselines import logger

    baselines_ckpt.configure(save_format="ckpt")
    with logger.scoped_configure(str(tmp_path), []), new_graph():
        model = learn(algorithm, 80, nsteps=20, save_interval=2)
    assert sorted(tmp_path.rglob("*.index")) == [tmp_path / f"{name}.ckpt.index" for name in names]
    assert_same(policy_of(baselines_ckpt.read(tmp_path / names[-1])), policy_of(variables(session_of(model))))
