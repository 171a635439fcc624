"""A zip that needs our features extractor exports again after SB3 has changed its weights."""

import pytest

import baselines_ckpt

from . import records, runners
from .fine_tune import fine_tuned
from .test_sb3 import RECORDS, env_of, stepper

pytestmark = pytest.mark.filterwarnings("ignore::baselines_ckpt.CheckpointWarning")


@pytest.mark.parametrize(
    "name",
    [
        "ppo2",
        "trpo_mpi gaussian normalised",
        "mlp deep layer norm",
        "mlp discrete observations",
        "mlp multi-discrete observations",
        "mlp matrix",
        "cnn_small acer copy",
        "impala_cnn_lstm",
        "deepq conv_only",
        "ddpg",
    ],
)
def test_the_export_acts_as_sb3_does(name, tmp_path):
    record = RECORDS[name]
    small = {"n_steps": 2, "batch_size": 2} if "value" in record["outputs"] else {"buffer_size": 2}
    model = baselines_ckpt.to_sb3(records.ours(record), env_of(record), **small)
    fine_tuned(model.policy)
    if hasattr(model, "q_net_target"):  # which the stepper asks
        model.q_net_target.load_state_dict(model.q_net.state_dict())
    model.save(tmp_path / "m.zip")

    expected = records.play(stepper(model), record["inputs"], record["state_size"])
    found = records.play(runners.torch(tmp_path / "m.zip", tmp_path), record["inputs"], record["state_size"])
    records.assert_close({output: found[output] for output in expected}, expected)
