"""Every network and head, against what real Baselines answered."""

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt.network.roles import policy_part
from tests.support import FORMATS

from . import records, runners

pytestmark = pytest.mark.filterwarnings("ignore:assuming that")

RECORDS = records.everything()
OURS = [name for name, record in RECORDS.items() if record["facts"]]
STOCK = [name for name, record in RECORDS.items() if record["stock_options"] is not None]
BACK_ENDS = [runners.onnx, runners.torch]


@pytest.mark.parametrize("export", BACK_ENDS)
@pytest.mark.parametrize("name", OURS)
def test_our_save_needs_no_options_and_no_assumptions(name, export, tmp_path, recwarn):
    records.check(export(records.ours(RECORDS[name]), tmp_path), RECORDS[name])
    assumptions = [warning for warning in recwarn if warning.category is baselines_ckpt.CheckpointWarning]
    assert len(assumptions) == name.startswith("old ddpg")  # a bare graph, with no env to give the action bounds


@pytest.mark.parametrize("export", BACK_ENDS)
@pytest.mark.parametrize("name", STOCK)
def test_stock_save(name, export, tmp_path):
    record = RECORDS[name]
    records.check(export(records.stock(record), tmp_path, **record["stock_options"]), record)


@pytest.mark.parametrize("name", STOCK)
def test_stock_save_of_the_policy_alone_with_its_names_sorted(name, tmp_path):
    record = RECORDS[name]
    weights = baselines_ckpt.Checkpoint(dict(sorted(policy_part(records.stock(record)).items())))
    records.check(runners.onnx(weights, tmp_path, **record["stock_options"]), record)


@pytest.mark.parametrize(
    "name",
    [
        "ppo2 gaussian copy VecNormalize",
        "mlp discrete observations",
        "mlp multi-discrete observations",
        "lstm layer norm acer",
        "impala_cnn_lstm",
        "deepq conv_only",
        "ddpg scaled VecNormalize",
    ],
)
def test_pt2(name, tmp_path):
    records.check(runners.pt2(records.ours(RECORDS[name]), tmp_path), RECORDS[name])


@pytest.mark.parametrize("export", [*BACK_ENDS, runners.pt2])
def test_the_batch_size_is_free(export, tmp_path):
    record = RECORDS["cnn_lstm"]
    step = export(records.ours(record), tmp_path)
    for rows in ([1], [0, 1, 2, 2, 1]):
        obs = records.observations(**record["inputs"])[0, rows]
        found = step(obs=obs, state=np.zeros((len(rows), 12), np.float32), mask=np.zeros(len(rows), np.float32))
        records.assert_close(found, {name: np.array(steps[0])[rows] for name, steps in record["outputs"].items()})


@pytest.mark.parametrize("format", FORMATS)
def test_the_facts_survive_every_format(format, tmp_path):
    if format == "ckpt":
        pytest.importorskip("tensorflow")
    record = RECORDS["a2c gaussian changed VecNormalize"]
    path = baselines_ckpt.write(tmp_path / "saved", policy_part(records.ours(record)), format)
    records.check(runners.onnx(path, tmp_path), record)


@pytest.mark.parametrize(
    "name", ["ppo2", "mlp linear", "a2c lstm", "cnn same padding", "ppo2 gaussian copy VecNormalize"]
)
def test_the_facts_follow_a_renamed_scope(name, tmp_path):
    weights = records.ours(RECORDS[name])
    renamed = weights.replace({key.replace("_model/", "_player/one/"): value for key, value in weights.items()})
    records.check(runners.onnx(renamed, tmp_path), RECORDS[name])


def test_the_facts_pick_their_own_model_out_of_two(tmp_path):
    weights = records.ours(RECORDS["ppo2"])
    both = weights.replace({**{"opponent/" + name: -array for name, array in weights.items()}, **weights})
    records.check(runners.onnx(both, tmp_path), RECORDS["ppo2"])
