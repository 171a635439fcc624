import pytest

from baselines_ckpt.network import difference
from tests.exporters import records

RECORDS = records.everything()


def metadata(name, **changes):
    return {"network": {**RECORDS[name]["facts"], **changes}}


@pytest.mark.parametrize(
    ("saved", "model", "words"),
    [
        (metadata("mlp relu"), metadata("ppo2"), "the save has relu where the model has tanh"),
        (metadata("mlp linear"), metadata("ppo2"), "the save has no further layer where the model has tanh"),
        (metadata("mlp matrix"), metadata("ppo2"), "observations of shape [2, 3] where the model has [5]"),
        (metadata("deepq plain"), metadata("deepq dueling"), "a q head where the model has a dueling head"),
        (metadata("cnn same padding"), metadata("cnn_small flat biases"), "SAME padding where the model has a conv"),
        (metadata("cnn_lnlstm"), metadata("cnn_lstm"), "an LSTM with layer norm where the model has an LSTM"),
        (metadata("trpo_mpi"), metadata("ppo2"), "a separate value network where"),
        (
            metadata("ppo2", value=[["elu"], ["dense", "vf/"]]),
            metadata("ppo2"),
            "in the value network, the save has elu",
        ),
        (metadata("ddpg scaled VecNormalize"), metadata("ddpg unnormalised"), "action bound 2 where the model has 1"),
        (metadata("ppo2", custom="the operation Sin"), metadata("ppo2"), "the save has the operation Sin where"),
    ],
)
def test_the_first_difference_in_words(saved, model, words):
    assert words in difference(saved, model)
    assert difference(model, saved)


@pytest.mark.parametrize(
    ("saved", "model"),
    [
        (metadata("ppo2"), metadata("ppo2")),
        (metadata("ppo2"), metadata("acer")),
        (metadata("ppo2"), metadata("ppo2", scope="opponent/")),
        (metadata("ppo2"), metadata("ppo2", observation={"shape": [5], "dtype": "float64"})),
        (metadata("ppo2"), metadata("ppo2", vec_normalize={"clip": 10, "epsilon": 1e-8})),
        (metadata("trpo_mpi gaussian normalised"), metadata("ppo2 gaussian copy VecNormalize")),
        (metadata("ddpg scaled VecNormalize", action_bounds=None), metadata("ddpg unnormalised")),
        (metadata("ppo2"), {}),
        (metadata("ppo2"), {"network": 3}),
        (metadata("ppo2"), metadata("mlp relu", policy=7)),
        (metadata("ppo2"), metadata("ppo2", custom="a graph that could not be read (KeyError)")),
    ],
)
def test_what_does_not_count(saved, model):
    assert difference(saved, model) is None
    assert difference(model, saved) is None
