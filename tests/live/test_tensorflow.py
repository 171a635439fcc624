import concurrent.futures
import warnings

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, CheckpointWarning

from ..support import FORMATS, assert_same

tf = pytest.importorskip("tensorflow").compat.v1


def session_with(seed, resource=False, initialise=True):
    random = np.random.RandomState(seed)
    with tf.Graph().as_default():
        shared = tf.constant(random.normal(size=(3, 2)).astype("float32"))
        variables = [tf.Variable(shared, name=name, use_resource=resource) for name in ("net/w", "net/v")]
        variables.append(tf.Variable(np.int64(seed), name="net/step", use_resource=resource))
        session = tf.Session()
        if initialise:
            session.run(tf.global_variables_initializer())
            session.run(variables[1].assign(-shared))
    return session


def values(session):
    return {v.name[:-2]: session.run(v) for v in session.graph.get_collection("variables")}


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_a_finalized_session_round_trips_from_another_thread(tmp_path, format, resource):
    source, target = session_with(1, resource), session_with(2, resource)
    source.graph.finalize()
    target.graph.finalize()
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        path = thread.submit(baselines_ckpt.save, source, tmp_path / "m", format).result()
        report = thread.submit(baselines_ckpt.load, target, path).result()
    assert_same(values(target), values(source))
    assert report == (("net/w", "net/v", "net/step"), (), ())
    assert source.graph.finalized


def test_only_the_first_ckpt_adds_to_the_graph(tmp_path):
    session = session_with(1)
    baselines_ckpt.save(session, tmp_path / "m.ckpt")
    version = session.graph.version
    for format in FORMATS:
        baselines_ckpt.load(session, baselines_ckpt.save(session, tmp_path / format, format))
    assert session.graph.version == version


def test_a_variable_added_later_is_saved_too(tmp_path):
    session = session_with(1)
    baselines_ckpt.save(session, tmp_path / "m.ckpt")
    with session.graph.as_default():
        session.run(tf.Variable(7.0, name="late").initializer)
    baselines_ckpt.save(session, tmp_path / "m.ckpt")
    with tf.Graph().as_default(), tf.Session() as fresh:
        tf.train.import_meta_graph(str(tmp_path / "m.ckpt.meta")).restore(fresh, str(tmp_path / "m.ckpt"))
        assert_same(values(fresh), values(session))


@pytest.mark.parametrize("resource", [False, True])
def test_model_and_weights_share_no_memory(resource):
    session = session_with(1, resource)
    # TensorFlow adopts a fed array only if it is aligned to 64 bytes.
    room = np.zeros(64, "float32")
    aligned = room[-room.ctypes.data % 64 // 4 :][:6].reshape(3, 2)
    baselines_ckpt.load(session, {"net/w": aligned}, only="net/w")
    aligned += 1
    captured = baselines_ckpt.capture(session)
    with session.graph.as_default():
        session.run(tf.global_variables()[0].assign_add(np.full((3, 2), 5, "float32")))
    assert (captured["net/w"] == 0).all() and (aligned == 1).all() and (values(session)["net/w"] == 5).all()


def test_a_refused_load_changes_nothing():
    session, other = session_with(1), values(session_with(2))
    before = values(session)
    with pytest.raises(CheckpointError, match="wrong shape"):
        baselines_ckpt.load(session, {**other, "net/step": np.zeros(2, "int64")})
    with warnings.catch_warnings(), pytest.raises(CheckpointWarning, match="no place"):
        warnings.simplefilter("error", CheckpointWarning)
        baselines_ckpt.load(session, {**other, "net/extra": 1.0})
    assert_same(values(session), before)


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: tf.Session(graph=tf.Graph()), "no variables"),
        (lambda: session_with(1, initialise=False), "initialise"),
        (lambda: {"w": 1}, "cannot save or load a dict"),
    ],
)
def test_nothing_to_save_is_an_error(tmp_path, make, cause):
    with pytest.raises(CheckpointError, match=cause):
        baselines_ckpt.save(make(), tmp_path / "m")
    assert not list(tmp_path.iterdir())
