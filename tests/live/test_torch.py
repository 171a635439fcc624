"""Torch, TensorDict and TorchRL modules through the public verbs."""

import numpy as np
import pytest

import baselines_ckpt
from baselines_ckpt import CheckpointError, capture, load, read, save

from ..support import assert_same

torch = pytest.importorskip("torch")
nn = torch.nn

FILES = ["policy.pt", "policy.safetensors", "policy.joblib"]


def network(seed, tied=True):
    """With a shared parameter, a transposed one, buffers and 0-d tensors."""
    torch.manual_seed(seed)
    layers = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, 4), nn.Linear(4, 2))
    if tied:
        layers[2].weight = layers[0].weight
    layers[3].weight = nn.Parameter(torch.randn(4, 2).T)
    layers.temperature = nn.Parameter(torch.randn((), dtype=torch.float64))
    layers.register_buffer("mask", torch.rand(3) > 0.5)
    for _ in range(seed + 1):
        layers(torch.randn(8, 4))
    return layers.eval()


def state(module):
    return {name: tensor.numpy().copy() for name, tensor in module.state_dict().items()}


class Remembers(nn.Linear):
    def __init__(self, extra):
        super().__init__(2, 2)
        self.extra = extra

    def get_extra_state(self):
        return self.extra

    def set_extra_state(self, extra):
        self.extra = extra


@pytest.mark.parametrize("file", FILES)
def test_a_module_comes_back_exactly(tmp_path, file):
    saved, loaded = network(0), network(1)
    report = load(loaded, save(saved, tmp_path / file))
    assert_same(state(loaded), state(saved))
    assert report.restored == tuple(saved.state_dict()) and not report.skipped and not report.unused
    assert loaded[2].weight is loaded[0].weight


def test_the_default_is_a_state_dict_that_torch_loads_by_itself(tmp_path):
    saved, loaded = network(0), network(1)
    loaded.load_state_dict(torch.load(save(saved, tmp_path / "policy"), weights_only=True))
    assert_same(state(loaded), state(saved))


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("sequential", [False, True])
def test_tensordict_modules_act_the_same_after_a_round_trip(tmp_path, file, sequential):
    tensordict = pytest.importorskip("tensordict")
    from tensordict.nn import TensorDictModule, TensorDictSequential

    def policy(seed):
        body = network(seed)
        actor = TensorDictModule(body, ["observation"], ["logits"])
        return (
            TensorDictSequential(actor, TensorDictModule(body[0], ["observation"], ["value"])) if sequential else actor
        )

    saved, loaded = policy(0), policy(1)
    load(loaded, save(saved, tmp_path / file))
    assert_same(state(loaded), state(saved))
    batch = tensordict.TensorDict({"observation": torch.randn(5, 4)}, [5])
    assert (loaded(batch.clone()) == saved(batch.clone())).all()


@pytest.mark.parametrize("file", FILES)
def test_torchrl_normalisation_is_kept_though_it_is_extra_state(tmp_path, file):
    envs = pytest.importorskip("torchrl.envs")

    def normaliser(steps):
        env = envs.TransformedEnv(envs.PendulumEnv(), envs.VecNormV2(in_keys=["th"]))
        env.rollout(steps)
        return env.transform

    saved, loaded = normaliser(9), normaliser(2)
    load(loaded, save(saved, tmp_path / file))
    assert (loaded.loc == saved.loc).all() and (loaded.scale == saved.scale).all()


def test_a_torchrl_loss_brings_its_target_network(tmp_path):
    objectives = pytest.importorskip("torchrl.objectives")
    from torchrl.modules import QValueActor

    actors = [QValueActor(nn.Linear(4, 2), action_space="one_hot") for _ in range(2)]
    saved, loaded = (objectives.DQNLoss(actor, action_space="one_hot") for actor in actors)
    load(loaded, save(saved, tmp_path / "loss.pt"))
    assert any(name.startswith("target") for name in state(saved))
    assert_same(state(loaded), state(saved))


def test_extra_state_of_tensors_is_kept_in_the_form_that_torch_expects(tmp_path):
    saved = nn.Sequential(Remembers(torch.ones(2)), Remembers({"seen": {"count": torch.tensor(5)}}))
    path = save(saved, tmp_path / "policy.pt")
    for restore in (load, lambda module, path: module.load_state_dict(torch.load(path, weights_only=True))):
        loaded = nn.Sequential(Remembers(torch.zeros(2)), Remembers({"seen": {"count": torch.tensor(0)}}))
        restore(loaded, path)
        assert (loaded[0].extra.tolist(), loaded[1].extra) == ([1, 1], {"seen": {"count": 5}})


@pytest.mark.parametrize(
    "module, name",
    [
        (lambda: Remembers({"episodes": 3}), "0._extra_state/episodes"),
        (lambda: Remembers([torch.ones(1)]), "0._extra_state"),
        (lambda: Remembers({1: torch.ones(1)}), "0._extra_state"),
        (lambda: Remembers({}), "0._extra_state"),
        (lambda: nn.Linear(2, 2, dtype=torch.bfloat16), "0.weight"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name(tmp_path, module, name):
    with pytest.raises(CheckpointError, match=repr(name)):
        save(nn.Sequential(module()), tmp_path / "policy.pt")
    assert not list(tmp_path.iterdir())
    with pytest.raises(CheckpointError, match=repr(name)):
        load(nn.Sequential(module()), capture(nn.Sequential(nn.Linear(2, 2))))


def lazy_network():
    return nn.Sequential(nn.LazyLinear(3), nn.LazyBatchNorm1d(), nn.LazyLinear(2))


def test_a_lazy_module_is_filled_by_a_load_and_cannot_be_saved_before(tmp_path):
    trained, module, batch = lazy_network(), lazy_network(), torch.randn(8, 4)
    trained(batch)
    with pytest.raises(CheckpointError, match=r"'0\.weight'"):
        save(module, tmp_path / "policy.pt")
    assert not list(tmp_path.iterdir())
    load(module, capture(trained), only="0")
    assert not module[0].has_uninitialized_params() and module[2].has_uninitialized_params()
    load(module, capture(trained))
    assert torch.equal(module.eval()(batch), trained.eval()(batch))


def test_a_lazy_layer_refuses_another_number_of_outputs():
    module = nn.LazyLinear(2)
    with pytest.raises(CheckpointError, match=r"'bias' is float32\[5\], the model has float32\[2\]"):
        load(module, capture(nn.Linear(4, 5)))
    assert module.has_uninitialized_params()


def test_torchrls_statistics_are_filled_by_a_load():
    transforms = pytest.importorskip("torchrl.envs.transforms")
    trained = transforms.ObservationNorm(torch.ones(3), torch.full((3,), 2.0), in_keys=["observation"])
    module = transforms.ObservationNorm(in_keys=["observation"])
    load(module, capture(trained))
    assert module.initialized and module.scale.tolist() == [2, 2, 2]


def test_a_capture_is_safe_from_later_training():
    module = Remembers(torch.ones(2))
    captured, before = capture(module), state(module)
    load(module, captured)
    module.weight.data += 1
    module.extra += 1
    assert_same(captured, before)


@pytest.mark.parametrize(
    "source, fault",
    [
        (lambda: capture(network(1, tied=False)), "'0.weight' and '2.weight' are one tensor"),
        (lambda: {**capture(network(1)), "3.bias": np.zeros(3, "f4")}, "wrong shape"),
    ],
)
def test_a_refused_load_changes_nothing(source, fault):
    module = network(0)
    with pytest.raises(CheckpointError, match=fault):
        load(module, source())
    assert_same(state(module), state(network(0)))


@pytest.mark.parametrize("layer", ["0", "2"])
def test_a_partial_load_sets_a_shared_parameter_by_either_name(layer):
    module, source = network(0), network(1)
    load(module, capture(source), only=layer)
    assert torch.equal(module[0].weight, source[0].weight)
    assert torch.equal(module[3].weight, network(0)[3].weight)


def test_snapshots_take_a_module(tmp_path):
    module = network(0)
    assert_same(read(baselines_ckpt.Snapshots(tmp_path).add(module, step=3).path), state(module))


def test_an_optimizer_is_not_a_module():
    with pytest.raises(CheckpointError, match="SGD; pass a torch module"):
        capture(torch.optim.SGD(network(0).parameters(), lr=1))
