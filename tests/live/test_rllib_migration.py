"""Saves of RLlib's old API stack, loaded into today's modules. The answers are those that the old policies gave."""

import numpy as np
import pytest

from baselines_ckpt import CheckpointError, CheckpointWarning, capture, load, read

from ..network.test_rllib_recorded import CASES, recorded  # noqa: F401
from ..ray_support import checkpoint, current_only, learned_weights, ppo, running
from ..support import assert_same

from .. import rllib_cases as cases  # isort: skip, as ray_support skips this file where Ray is missing
from .test_rllib import behaviour  # isort: skip

pytestmark = [current_only, pytest.mark.filterwarnings("error::baselines_ckpt.errors.CheckpointWarning")]

VISION = {"conv_filters": [*cases.TO_ONE_PIXEL[:-1], [*cases.TO_ONE_PIXEL[-1], "valid"]]}
DQN = {"head_fcnet_hiddens": [4]}
# What the model_config of each case's module needs, beyond the old model's options.
MODULES = {
    "ppo": {},
    "ppo_gaussian": {},
    "ppo_free_logstd": {},
    "ppo_further_layers": {"fcnet_hiddens": [6, 5, 7, 6]},
    "ppo_vision": VISION,
    "ppo_vision_shared": VISION,
    "ppo_lstm": {},
    "appo": {},
    "dqn": DQN,
    "dqn_plain": DQN,
    "dqn_vision": {**VISION, **DQN},
    "sac": {"fcnet_activation": "relu"},
}
# Those that Ray 2.6.3 saved from TensorFlow. Its dqn has a filter, for which a lone module has no place.
RECORDED = [case for case in CASES if case.partition("/old-")[2] in MODULES and not case.endswith("-dqn")]


def new_module(name, **changes):
    case = cases.OLD_STACK[name]
    space = cases.Box(0.0, 255.0, case.observations.shape)
    config = cases.configure(case._replace(model={**case.model, **MODULES.get(name, {}), **changes}), "new")
    return config.get_rl_module_spec(spaces={"default_policy": (space, case.actions)}).build()


def assert_answers_alike(module, answers):
    import torch

    batch, steps = {"obs": torch.from_numpy(answers["in/obs"][:5]).float()}, 5  # the first episode
    if module.is_stateful():
        state = cases.tree.map_structure(lambda part: torch.as_tensor(part)[None], module.get_initial_state())
        batch = {"obs": batch["obs"][None], "state_in": state}
    with torch.no_grad():
        if hasattr(module, "af"):
            found = {"model_output": module.compute_q_values(batch)["qf_preds"]}
        else:
            found = {"model_output": module.forward_inference(batch)["action_dist_inputs"]}
        if "value" in answers:
            found["value"] = module.compute_values(batch)
    for name, values in found.items():
        expected = answers[name][:steps]
        np.testing.assert_allclose(values.reshape(expected.shape), expected, rtol=1e-4, atol=1e-5)


def played(name, folder):
    return cases.play_policy(cases.OLD_STACK[name]._replace(filtered=False), "old", folder / "checkpoint")[1:]


@pytest.mark.parametrize("case", [*MODULES, *RECORDED])
def test_a_module_gives_the_outputs_of_the_old_model(recorded, tmp_path, case):  # noqa: F811
    name = case.rpartition("/old-")[2]
    saved, answers = recorded(case) if case in RECORDED else played(name, tmp_path)
    module = new_module(name)
    if name == "sac":
        with pytest.warns(CheckpointWarning, match=r"'qf_encoder.* keep their values"):
            load(module, saved)
    else:
        load(module, saved)
    assert_answers_alike(module, answers)


@pytest.mark.parametrize(
    "saved, module, changes, reason",
    [
        ("ppo", "ppo", {"fcnet_activation": "relu"}, r"dense 3 to 6, tanh.*dense 3 to 6, relu"),
        ("ppo", "ppo", cases.SHARED, "vf_share_layers=False"),
        ("ppo_vision", "ppo_vision", cases.VISION, r"\[5, \[3, 4\], \[1, 1\], 'valid'\].*'same'"),
        ("ppo_free_logstd", "ppo_gaussian", {}, "free_log_std=True"),
        ("dqn", "dqn_plain", {}, "dueling=True.*dueling=False"),
        ("dqn_distributional", "dqn_plain", {}, "no RLModule computes its dueling head"),
        ("dqn", "ppo", {}, "different kinds of algorithms"),
    ],
)
def test_another_network_is_refused_with_what_to_set(tmp_path, saved, module, changes, reason):
    module = new_module(module, **changes)
    before = capture(module)
    with pytest.raises(CheckpointError, match=f"old API stack.*unchanged.*{reason}"):
        load(module, played(saved, tmp_path)[0])
    assert_same(capture(module), before)


def test_inputs_that_only_the_old_stack_scaled_are_warned_of(tmp_path):
    with pytest.warns(CheckpointWarning, match=r"\(x - 128\) / 128"):
        load(new_module("ppo_atari_ram"), played("ppo_atari_ram", tmp_path)[0])


def test_an_algorithm_acts_as_the_old_one_did_and_trains_on(tmp_path):
    from ray.rllib.connectors.env_to_module import MeanStdFilter

    config = ppo("new", seed=1, evaluate=True)
    config.env_runners(env_to_module_connector=lambda *_, **__: MeanStdFilter(clip_by_value=1e6))
    with running() as build:
        old, new = build(ppo("old")), build(config)
        old.train()
        new.train()
        saved = read(checkpoint(old, tmp_path))
        load(new, saved)
        for runner in behaviour(new):
            np.testing.assert_allclose(runner["logits"], behaviour(old)[0]["logits"], rtol=1e-4, atol=1e-6)
        new.train()
        first_layer = learned_weights(new)["encoder.actor_encoder.net.mlp.0.weight"]
        assert 0 < np.abs(first_layer - saved["_hidden_layers.0._model.0.weight"]).max() < 0.05

        with pytest.warns(CheckpointWarning, match=r"clip_by_value=1e\+06"):
            load(build(ppo("new")), saved)
