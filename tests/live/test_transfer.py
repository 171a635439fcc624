"""What ``load`` does with the recorded network, whatever the model's framework."""

import warnings
from unittest import mock

import numpy as np
import pytest

from baselines_ckpt import Checkpoint, CheckpointWarning, capture, load, network, save
from baselines_ckpt.live import Adapter
from baselines_ckpt.live.matching import Slot
from baselines_ckpt.network.description import records
from baselines_ckpt.network.description.heads import QValues
from baselines_ckpt.network.description.layers import ACTIVATIONS, Dense
from baselines_ckpt.network.description.schema import Network, Observation

pytestmark = pytest.mark.filterwarnings("error::baselines_ckpt.errors.CheckpointWarning")


class ArrayModel(Adapter):
    """The least that can be saved and loaded: one array, and the record of a network."""

    default_format = "joblib"

    def __init__(self, activation, value, scope="net"):
        self.name = f"{scope}/fc/w"
        self.weight = np.full((4, 2), value, "float32")
        layers = (Dense(f"{scope}/fc/"), ACTIVATIONS[activation], Dense(f"{scope}/out/"))
        self.network = records.to_json(Network(Observation((4,), "float32"), QValues(), policy=layers, scope=scope))

    def slots(self):
        return {self.name: Slot(self.weight.shape, self.weight.dtype)}

    def metadata(self):
        return {"network": self.network}

    def get(self, policy_only):
        return Checkpoint({self.name: self.weight.copy()}, self.metadata())

    def set(self, values):
        self.weight = values[self.name].copy()


@pytest.mark.parametrize("format", ["joblib", "safetensors"])
def test_a_save_of_another_network_loads_with_a_warning(tmp_path, format):
    path = save(ArrayModel("relu", 1), tmp_path / "m", format)
    model = ArrayModel("tanh", 0)
    with pytest.warns(CheckpointWarning, match="another network: the save has relu where the model has tanh"):
        load(model, path)
    assert (model.weight == 1).all()


def test_the_warning_comes_before_the_assignment_and_in_every_swap():
    weights = capture(ArrayModel("relu", 1))
    model = ArrayModel("tanh", 0)
    for _ in range(2):
        with warnings.catch_warnings(), pytest.raises(CheckpointWarning, match="another network"):
            warnings.simplefilter("error")
            load(model, weights)
    assert (model.weight == 0).all()


def test_no_warning_for_the_same_network_a_part_or_a_save_without_a_record():
    weights = capture(ArrayModel("relu", 1))
    assert load(ArrayModel("relu", 0), weights).restored
    assert load(ArrayModel("relu", 0, "opponent"), weights, rename={"net": "opponent"}).restored
    assert load(ArrayModel("tanh", 0), weights, only="net/fc").restored
    assert load(ArrayModel("tanh", 0), dict(weights)).restored


def test_repeated_swaps_compare_the_networks_once():
    opponent = ArrayModel("relu", 0, "rival")
    with mock.patch.object(network, "difference", wraps=network.difference) as difference:
        for value in range(5):
            load(opponent, capture(ArrayModel("relu", value)), rename={"net": "rival"})
    assert difference.call_count == 1
    assert (opponent.weight == 4).all()
