"""RLlib's default models in their variants, each with a checkpoint and with what RLlib itself did in an env."""

from typing import NamedTuple
from unittest import mock

import gymnasium
import numpy as np
import tree
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from ray.rllib.algorithms.registry import ALGORITHMS

from .ray_support import CURRENT, checkpoint

STEPS = 12
VECTOR = Box(-5.0, 5.0, (3,))
IMAGE = Box(0, 255, (9, 8, 2), np.uint8)
CHOICE = Discrete(4)
BOUNDED = Box(np.float32([-2, 0]), np.float32([2, 0.5]))
HALF_BOUNDED = Box(np.float32([-0.1, -np.inf]), np.float32([np.inf, 0.1]))
TO_ONE_PIXEL = [[3, [4, 3], 2], [4, [3, 3], [2, 1]], [5, [3, 4], 1]]
TO_SEVERAL_PIXELS = [[3, [4, 3], 2], [4, [2, 2], 1]]


class Case(NamedTuple):
    algorithm: str
    observations: gymnasium.Space = VECTOR
    actions: gymnasium.Space = CHOICE
    model: dict = {}  # noqa: RUF012
    config: dict = {}  # noqa: RUF012
    filtered: bool = False
    has_value: bool = True


def _actor(algorithm, observations=VECTOR, actions=CHOICE, model=None, config=None, filtered=False):
    return Case(algorithm, observations, actions, model or {}, config or {}, filtered, has_value=False)


SHARED, SEPARATE = {"vf_share_layers": True}, {"vf_share_layers": False}
LSTM = {"use_lstm": True, "lstm_cell_size": 5}
VISION = {"conv_filters": TO_ONE_PIXEL}
PARTS = Dict({"angle": Box(-1.0, 1.0, (2,)), "speed": VECTOR})

PPO_CASES = {
    "ppo": Case("PPO"),
    "ppo_filter": Case("PPO", model={**SHARED, "fcnet_activation": "relu"}, filtered=True),
    "ppo_gaussian": Case("PPO", actions=BOUNDED, model={"fcnet_activation": "swish"}),
    "ppo_free_logstd": Case("PPO", actions=BOUNDED, model={"free_log_std": True, "fcnet_activation": "elu"}),
    "ppo_clipped": Case("PPO", actions=HALF_BOUNDED, config={"normalize_actions": False, "clip_actions": True}),
    "ppo_unbounded": Case("PPO", actions=HALF_BOUNDED, model={"fcnet_activation": "linear"}),
    "ppo_one_hot": Case("PPO", Discrete(5), MultiDiscrete([2, 3])),
    "ppo_choices": Case("PPO", MultiDiscrete([2, 4, 3])),
    "ppo_dict": Case("PPO", PARTS, filtered=True),
    "ppo_vision": Case("PPO", IMAGE, model={**VISION, **SEPARATE}),
    "ppo_vision_shared": Case("PPO", IMAGE, model={**VISION, **SHARED, "conv_activation": "tanh"}),
    "ppo_lstm": Case("PPO", model={**LSTM, **SHARED}),
}
DEFAULT_VISION = {"ppo_default_vision": Case("PPO", Box(-1.0, 1.0, (42, 42, 1)), model=SHARED)}
OTHER_ALGORITHMS = {
    "appo": Case("APPO"),
    "impala_vision_lstm": Case("IMPALA", IMAGE, model={**LSTM, "conv_filters": TO_SEVERAL_PIXELS}),
    "dqn": _actor("DQN", filtered=True),
    "dqn_plain": _actor("DQN", config={"dueling": False}),
    "dqn_vision": _actor("DQN", IMAGE, model=VISION),
    "dqn_distributional": _actor("DQN", config={"num_atoms": 5, "v_min": -1.0, "v_max": 3.0}),
    "sac": _actor("SAC", actions=BOUNDED),
    "sac_discrete": _actor("SAC"),
}
FURTHER_LAYERS = {"post_fcnet_hiddens": [7, 6], "post_fcnet_activation": "elu"}
OLD_STACK = {
    **PPO_CASES,
    **OTHER_ALGORITHMS,
    "ppo_further_layers": Case("PPO", model=FURTHER_LAYERS),
    "ppo_no_hiddens": Case("PPO", model={"fcnet_hiddens": [], **FURTHER_LAYERS}),
    "ppo_no_final_linear": Case("PPO", model={"no_final_linear": True, **SHARED}),
    "ppo_vision_further_layers": Case("PPO", IMAGE, model={**VISION, **SEPARATE, **FURTHER_LAYERS}),
    "ppo_lstm_separate": Case("PPO", actions=BOUNDED, model={**LSTM, **SEPARATE}),
    "ppo_atari_ram": Case("PPO", Box(0, 255, (128,), np.uint8), model={"fcnet_hiddens": [2]}),
    "dqn_no_hiddens": _actor("DQN", config={"hiddens": []}),
    "dqn_deep": _actor("DQN", config={"hiddens": [4, 3], "num_atoms": 3}),
    "dqn_noisy": _actor("DQN", config={"noisy": True}),
    "sac_unsquashed": _actor("SAC", actions=BOUNDED, config={"normalize_actions": False}),
    "sac_vision": _actor("SAC", IMAGE, model=VISION),
}
# Variants in which the models for TensorFlow branch, or order their variables, in a way of their own.
TF_ONLY = {
    "ppo_vision_shared_further_layers": Case("PPO", IMAGE, model={**VISION, **SHARED, **FURTHER_LAYERS}),
    "ppo_vision_lstm_further_layers": Case("PPO", IMAGE, model={**VISION, **SEPARATE, **FURTHER_LAYERS, **LSTM}),
    "ppo_free_logstd_shared": Case("PPO", actions=BOUNDED, model={"free_log_std": True, **SHARED}),
    "dqn_vision_further_layers": _actor("DQN", IMAGE, model={**VISION, **FURTHER_LAYERS}),
}
# Ray 2.6's default for PPO: an RLModule within a policy of the old stack.
LEARNER_STACK = {
    **PPO_CASES,
    "ppo_one_hot": Case("PPO", Discrete(5)),  # it fails on MultiDiscrete actions
    "ppo_further_layers": Case("PPO", model={**FURTHER_LAYERS, "encoder_latent_dim": 3}),
}
HEAD_LAYERS = {"head_fcnet_hiddens": [7], "head_fcnet_activation": "elu"}
NEW_STACK = {
    **PPO_CASES,
    **DEFAULT_VISION,
    **OTHER_ALGORITHMS,
    "ppo_layer_norm": Case("PPO", model={**HEAD_LAYERS, "fcnet_use_layernorm": True, "head_fcnet_use_layernorm": True}),
    "ppo_clipped_logstd": Case("PPO", actions=BOUNDED, model={"log_std_clip_param": 0.1}),
    "ppo_valid_padding": Case("PPO", IMAGE, model={"conv_filters": [[3, 4, 2, "valid"], [4, 2, 1, "same"]]}),
    "ppo_lstm_separate": _actor("PPO", model={**LSTM, **SEPARATE, "fcnet_activation": "LeakyReLU"}),
    "dqn_lstm": _actor("DQN", model=LSTM),
}


class RecordingEnv(gymnasium.Env):
    """Gives random observations in episodes of five steps, and notes each one with the action that answered it."""

    def __init__(self, config):
        self.observation_space, self.action_space = config["observations"], config["actions"]
        self.observation_space.seed(0)
        self.steps = config.get("steps", [])
        RecordingEnv.newest = self

    def reset(self, *, seed=None, options=None):
        self.time, self.observation = 0, self.observation_space.sample()
        return self.observation, {}

    def step(self, action):
        self.steps.append((self.observation, self.time == 0, action))
        self.time, self.observation = self.time + 1, self.observation_space.sample()
        return self.observation, 0.0, self.time == 5, False, {}

    def answers(self):
        observations, starts, actions = zip(*self.steps[:STEPS])
        parts = tree.map_structure(lambda *steps: np.array(steps), *observations)
        inputs = dict(parts) if isinstance(parts, dict) else {"obs": parts}
        return {**{f"in/{name}": part for name, part in inputs.items()}, "start": starts, "action": np.array(actions)}


def configure(case, stack, framework="torch"):
    _, config = ALGORITHMS[case.algorithm]()
    config.environment(RecordingEnv, env_config={"observations": case.observations, "actions": case.actions})
    config.framework(framework).debugging(log_level="ERROR", log_sys_usage=False).resources(num_gpus=0)
    config.explore, config.disable_env_checking = False, True
    model = {"fcnet_hiddens": [6, 5], **case.model}
    if CURRENT:
        new = stack == "new"
        config.api_stack(enable_rl_module_and_learner=new, enable_env_runner_and_connector_v2=new)
        config.env_runners(num_env_runners=0, rollout_fragment_length="auto" if new else STEPS)
    else:
        config.rollouts(num_rollout_workers=0, rollout_fragment_length=STEPS)
        config.rl_module(_enable_rl_module_api=stack == "learner").training(_enable_learner_api=stack == "learner")

    if stack == "new":
        config.rl_module(model_config=model).learners(num_learners=0)
        config.env_runners(env_to_module_connector=lambda *_, **__: _connectors(case))
    else:
        config.model.update(model)
        config.observation_filter = "MeanStdFilter" if case.filtered else "NoFilter"
        if case.algorithm == "DQN":
            config.hiddens = [4]
        if case.algorithm == "SAC":
            config.policy_model_config.update(model)
            config.q_model_config.update(model)
    for option, value in case.config.items():
        setattr(config, option, value)
    return config


def _connectors(case):
    from ray.rllib.connectors.env_to_module import FlattenObservations, MeanStdFilter

    connectors = [] if isinstance(case.observations, Box) else [FlattenObservations()]
    return connectors + ([MeanStdFilter(clip_by_value=1.5)] if case.filtered else [])


def _randomised(weights):
    """RLlib starts with biases of 0 and tiny last layers, which would hide mistakes."""
    random = np.random.default_rng(0)

    def draw(path, array):
        name = str(path[0])
        if name.endswith("_const"):
            return array
        if "sigma_" in name:  # RLlib adds a noisy layer's noise even when it does not explore
            return np.zeros_like(array)
        scale = 0.5 if array.ndim < 2 else array.size**-0.25
        if array.ndim == 4:  # pixels go up to 255
            scale /= 5
        return np.asarray(random.normal(0, scale, array.shape), array.dtype)

    return tree.map_structure_with_path(draw, weights)


def play_policy(case, stack, folder, framework="torch"):
    """On the old API stack. Return a bare rollout worker's policy, its checkpoint and its answers."""
    from ray.rllib.evaluation.rollout_worker import RolloutWorker

    config = configure(case, stack, framework)
    if not CURRENT:
        config.validate()
    policy_class = config.algo_class.get_default_policy_class(config)
    worker = RolloutWorker(env_creator=RecordingEnv, default_policy_class=policy_class, config=config)
    policy, env = worker.get_policy(), RecordingEnv.newest
    policy.set_weights(_randomised(policy.get_weights()))
    if case.filtered:
        for _ in range(STEPS):
            observation = gymnasium.spaces.flatten(case.observations, case.observations.sample())
            worker.filters["default_policy"](observation * 0.1 + 0.5)
    policy.agent_connectors.in_eval()
    fetches = []
    compute = policy.compute_actions_from_input_dict

    def compute_and_note(batch, **options):
        actions, state, extra = compute(batch.copy(), **options)
        if stack == "learner":  # an RLModule computes the value only when it explores
            extra = compute(batch, explore=True, **options)[2]
        fetches.append(extra)
        return actions, state, extra

    with mock.patch.object(policy, "compute_actions_from_input_dict", compute_and_note):
        worker.sample()
    answers = env.answers()
    answers["model_output"] = np.concatenate([fetch["action_dist_inputs"] for fetch in fetches])
    if case.has_value:
        answers["value"] = np.concatenate([fetch["vf_preds"] for fetch in fetches])
    policy.export_checkpoint(str(folder))
    worker.stop()
    return policy, folder, answers


def play_algorithm(case, build, folder):
    """On the new API stack, where only a whole algorithm's checkpoint has the connectors."""
    import torch
    from ray.rllib.connectors.env_to_module import MeanStdFilter

    if case.observations == IMAGE:  # an RLModule takes no integers
        case = case._replace(observations=Box(0.0, 255.0, IMAGE.shape))
    algorithm = build(configure(case, "new"))
    runner, learner = algorithm.env_runner, algorithm.learner_group._learner
    env, module = runner.env.unwrapped.envs[0].unwrapped, learner.module["default_policy"]
    module.set_state(_randomised(module.get_state()))
    runner.module.set_state(module.get_state(inference_only=True))
    if case.filtered:
        runner.sample(num_episodes=3, explore=False)
        runner._env_to_module[MeanStdFilter][0]._update_stats = False
    env.steps.clear()

    by_step = {}  # RLlib also shows the module each episode's last observation, which no step follows
    forward = runner.module.forward_inference

    def note_and_forward(batch, **options):
        by_step[len(env.steps)] = {name: batch[name] for name in ("obs", "state_in") if name in batch}
        return forward(batch, **options)

    with mock.patch.object(runner.module, "forward_inference", note_and_forward):
        runner.sample(num_timesteps=STEPS, explore=False, force_reset=True)
    batch = tree.map_structure(lambda *steps: torch.cat(steps), *[by_step[step] for step in range(STEPS)])
    with torch.no_grad():
        if case.algorithm == "DQN":
            output = module.compute_q_values(batch)["qf_preds"]
        else:
            output = module.forward_inference(batch)["action_dist_inputs"]
        answers = {**env.answers(), "model_output": output.numpy().reshape(STEPS, -1)}
        if case.has_value:
            answers["value"] = module.compute_values(batch).numpy().ravel()
    return algorithm, checkpoint(algorithm, folder), answers
