"""Real Baselines loads what torch fine-tuned, and must answer as torch did. fine_tune.py wrote the saves."""

import numpy as np
import pytest

pytest.importorskip("tensorflow")

import baselines_ckpt
from baselines_ckpt import Checkpoint, CheckpointError, CheckpointWarning
from baselines_ckpt.compat import tf, v1_mode
from tests.exporters import fine_tune, record, records
from tests.exporters.test_meta_graph import her_agent

pytestmark = [
    pytest.mark.master,
    pytest.mark.filterwarnings("error::baselines_ckpt.CheckpointWarning"),
    pytest.mark.filterwarnings("ignore:the save has no optimizer state"),
]
RECORDS = records.load("master")


@pytest.fixture
def build(monkeypatch):
    """Gives one of record.py's models, untrained, and a check that it answers as a save's module did."""

    def with_check(model, observations, step, state_size=0):
        session = tf.get_default_session()

        def check(name):
            expected = baselines_ckpt.read(fine_tune.path_of(name)).metadata["outputs"]
            with session.as_default():
                records.assert_close(records.play(step, RECORDS[name]["inputs"], state_size), expected)

        return model, check

    monkeypatch.setattr(record, "record", with_check)
    with tf.Graph().as_default(), v1_mode(), tf.Session(config=tf.ConfigProto(allow_soft_placement=True)):
        yield lambda name: record.CASES["master"][name][0]()


def bare(name):
    return Checkpoint(baselines_ckpt.read(fine_tune.path_of(name)))


@pytest.mark.parametrize("name", [name for name in fine_tune.NAMES if name != "ddpg"])
def test_baselines_answers_as_the_module_did(name, build):
    model, check = build(name)
    baselines_ckpt.load(model, fine_tune.path_of(name))
    check(name)


def test_ddpg_keeps_its_critic_and_says_so(build):
    model, check = build("ddpg")
    before = baselines_ckpt.capture(model)
    with pytest.warns(CheckpointWarning, match="the torch module has no 'critic/"):
        baselines_ckpt.load(model, fine_tune.path_of("ddpg"))
    check("ddpg")
    after = baselines_ckpt.capture(model)
    assert all(np.array_equal(before[name], after[name]) for name in before if name.startswith("critic/"))


def test_her_keeps_its_critic_too(build):
    pytest.importorskip("mpi4py")
    agent, save = her_agent(), baselines_ckpt.read(fine_tune.path_of("her"))
    with pytest.warns(CheckpointWarning, match="the torch module has no 'ddpg/main/Q/") as warned:
        baselines_ckpt.load(agent, save)
    assert not any("no place" in str(warning.message) for warning in warned)
    records.assert_close({"action": agent.get_actions(*fine_tune.HER_INPUTS)}, save.metadata["outputs"])


def test_a_bare_state_dict_loads_into_a_model_that_tells_the_network(build):
    model, check = build("a2c lstm")
    baselines_ckpt.load(model, bare("a2c lstm"))
    check("a2c lstm")
    with pytest.raises(CheckpointError, match=r"unchanged: it lacks the layer.*baselines_ckpt\.save"):
        baselines_ckpt.load(model, bare("conv_only other strides"))


def test_a_bare_state_dict_may_come_from_a_stock_save(build):
    model, check = build("a2c lstm")
    baselines_ckpt.load(model, {"a2c_model_" + name: array for name, array in bare("a2c lstm").items()})
    check("a2c lstm")


def test_a_bare_state_dict_needs_the_statistics_that_it_was_made_with(build):
    name = "ppo2 gaussian copy VecNormalize"
    model, check = build(name)
    with pytest.raises(CheckpointError, match="constants ob_mean"):
        baselines_ckpt.load(model, bare(name))
    baselines_ckpt.load(model, records.ours(RECORDS[name]))
    baselines_ckpt.load(model, bare(name))
    check(name)
