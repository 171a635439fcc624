"""Tiny RLlib algorithms, configured alike on current Ray and on Ray 2.6."""

import contextlib

import pytest

from examples.local_ray import local_ray

ray = pytest.importorskip("ray")

from ray.rllib.algorithms.dqn import DQNConfig  # noqa: E402
from ray.rllib.algorithms.ppo import PPOConfig  # noqa: E402

CURRENT = hasattr(PPOConfig, "api_stack")
# "learner" is Ray 2.6's default for PPO: rollout workers of the old stack, trained by a learner of the new.
STACKS = ["new", "old"] if CURRENT else ["learner", "old"]
current_only = pytest.mark.skipif(not CURRENT, reason="needs the new API stack")


@contextlib.contextmanager
def running(num_cpus=1):
    """Start Ray and give a function that builds algorithms. Stop them, and Ray, afterwards."""
    with local_ray(num_cpus), contextlib.ExitStack() as built:

        def build(config):
            algorithm = config.build_algo() if hasattr(config, "build_algo") else config.build()
            built.callback(algorithm.stop)
            return algorithm

        yield build


def ppo(stack, seed=0, *, normalise=True, agents=None, runners=0, evaluate=False, env=None, **model):
    """``agents`` maps each agent of a multi-agent CartPole to its policy."""
    config = PPOConfig().training(train_batch_size=64, lr=1e-3)
    if CURRENT:
        config.training(minibatch_size=32, num_epochs=1)
    else:
        config.training(sgd_minibatch_size=32, num_sgd_iter=1)
    _shrink(config, stack, seed, runners, model)
    if env:
        config.environment(env)
    if agents:
        config.environment(_multi_agent_cartpole(), env_config={"num_agents": len(agents)})
        config.multi_agent(policies=set(agents.values()), policy_mapping_fn=lambda agent, *_, **__: agents[agent])
    if normalise and stack == "new":
        from ray.rllib.connectors.env_to_module import MeanStdFilter

        config.env_runners(env_to_module_connector=lambda env, spaces, device: MeanStdFilter(multi_agent=bool(agents)))
    elif normalise:
        config.observation_filter = "MeanStdFilter"
    if evaluate:
        config.evaluation(evaluation_interval=1, evaluation_duration=1)
    return config


def dqn(stack, seed=0):
    config = DQNConfig().training(num_steps_sampled_before_learning_starts=8, train_batch_size=8, tau=0.5)
    config.reporting(min_sample_timesteps_per_iteration=32, min_time_s_per_iteration=0)
    config.replay_buffer_config["capacity"] = 100
    if stack == "old":
        config.training(hiddens=[8])
    return _shrink(config, stack, seed, 0, {})


def _shrink(config, stack, seed, runners, model):
    model = {"fcnet_hiddens": [8], **model}
    config.environment("CartPole-v1").framework("torch").debugging(seed=seed, log_level="ERROR", log_sys_usage=False)
    if CURRENT:
        new = stack == "new"
        config.api_stack(enable_rl_module_and_learner=new, enable_env_runner_and_connector_v2=new)
        config.env_runners(num_env_runners=runners)
    else:
        config.rollouts(num_rollout_workers=runners).rl_module(_enable_rl_module_api=stack == "learner")
        config.training(_enable_learner_api=stack == "learner")
    return config.rl_module(model_config=model) if stack == "new" else config.training(model=model)


def _multi_agent_cartpole():
    if CURRENT:
        from ray.rllib.examples.envs.classes.multi_agent import MultiAgentCartPole
    else:
        from ray.rllib.examples.env.multi_agent import MultiAgentCartPole
    return MultiAgentCartPole


def on_runners(algorithm, function):
    """The function's result on each env runner and each evaluation runner, local or remote."""
    if CURRENT:
        groups = [algorithm.env_runner_group, algorithm.eval_env_runner_group]
        return [result for group in groups if group for result in group.foreach_env_runner(function)]
    groups = [algorithm.workers, algorithm.evaluation_workers]
    return [result for group in groups if group for result in group.foreach_worker(function)]


def learned_weights(algorithm, policy="default_policy"):
    """What RLlib itself says that it is training."""
    holder = algorithm.learner_group or algorithm
    return {name: array.copy() for name, array in holder.get_weights([policy])[policy].items()}


def checkpoint(algorithm, folder):
    """Have RLlib write a checkpoint, and return its folder."""
    saved = algorithm.save(str(folder))
    return saved.checkpoint.path if CURRENT else saved
