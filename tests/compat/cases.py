"""Train every algorithm and network briefly, and describe the variables that it made.

The expected descriptions come from stock Baselines on TensorFlow 1.15. To record them again, run there:

    python -m tests.compat.cases tests/compat/expected/pypi.json    # and master.json, with a clone on PYTHONPATH
"""

import gc
import importlib.util
import json
import os
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from baselines_ckpt import compat
from baselines_ckpt.compat import gym, tf

from .support import assert_users_tensorflow_works, baselines, collect_in_a_spare_thread

importlib.import_module("tests.envs")

IMAGE, BOX, GOAL = (f"Tiny{name}-v0" for name in ("Image", "Box", "Goal"))
CARTPOLE = "CartPole-v1"


def observations(space, count=1):
    return (np.random.RandomState(1).rand(count, *space.shape) * (255 if space.dtype == np.uint8 else 1)).astype(
        space.dtype
    )


def q_values(act, space):
    session = tf.get_default_session()
    best = next(op for op in session.graph.get_operations() if op.type == "ArgMax")
    values = session.run(best.inputs[0], {"deepq/observation:0": observations(space)})
    assert act(observations(space), stochastic=False) == values.argmax()
    return values


# Each case trains, and returns its session and a function that gives a deterministic output of its network.


def run(alg, env, steps, **options):
    flags = [f"--{name}={value}" for name, value in {"alg": alg, "env": env, "num_timesteps": steps, **options}.items()]
    model = baselines("run").main([*flags, "--log_path=" + tempfile.mkdtemp(dir=".")])
    space = gym.make(env).observation_space

    def output():
        if alg == "her":
            return model.get_actions(*np.ones((3, 2)), compute_Q=True)[1]
        if alg == "ddpg":
            return model.step(observations(space), apply_noise=False)[1]
        if alg == "deepq":
            return q_values(model, space)
        if alg == "acer":
            return model._step(observations(space))[1]
        return model.step(observations(space), S=getattr(model, "initial_state", None), M=[False])[1]

    return getattr(model, "sess", None) or tf.get_default_session(), output


def ppo1(env_id, policy_fn):
    session, env, policies = baselines("common.tf_util").make_session(make_default=True), gym.make(env_id), []

    def noting_policy_fn(*arguments):
        policies.append(policy_fn(*arguments))
        return policies[-1]

    baselines("ppo1.pposgd_simple").learn(
        env,
        noting_policy_fn,
        **{"timesteps_per_actorbatch": 16, "optim_epochs": 1, "optim_stepsize": 1e-3, "optim_batchsize": 8},
        **{"clip_param": 0.2, "entcoeff": 0.0, "gamma": 0.9, "lam": 0.9, "max_iters": 1},
    )
    return session, lambda: policies[0].act(False, observations(env.observation_space)[0])[1]


def ppo1_mlp():
    return ppo1(BOX, partial(baselines("ppo1.mlp_policy").MlpPolicy, hid_size=8, num_hid_layers=2))


def ppo1_cnn():
    return ppo1(IMAGE, baselines("ppo1.cnn_policy").CnnPolicy)


def gail():
    session, env = baselines("common.tf_util").make_session(make_default=True), gym.make(BOX)
    adversary = baselines("gail.adversary").TransitionClassifier(env, 8)

    def policy_fn(name, ob_space, ac_space, reuse=False):
        policy = baselines("gail.mlp_policy").MlpPolicy
        return policy(name, reuse, ob_space=ob_space, ac_space=ac_space, hid_size=8, num_hid_layers=2)

    expert = baselines("gail.dataset.mujoco_dset").Dset(np.ones((64, 3)), np.ones((64, 2)), randomize=False)
    baselines("gail.trpo_mpi").learn(
        *(env, policy_fn, adversary, expert, 0, False, None),
        **{"g_step": 1, "d_step": 1, "entcoeff": 0, "save_per_iter": 1, "ckpt_dir": None, "log_dir": None},
        **{"timesteps_per_batch": 20, "task_name": "", "gamma": 0.9, "lam": 0.9, "max_kl": 0.01, "cg_iters": 2},
        max_iters=1,
    )
    return session, lambda: adversary.get_reward(observations(env.observation_space), np.ones((1, 2)))


def pypi_actor_critic(module, policy, env_id, **options):
    session = baselines("common.tf_util").make_session(make_default=True)
    env = baselines("common.vec_env.subproc_vec_env").SubprocVecEnv([partial(gym.make, env_id)])
    policies, (policy_module, policy_name) = [], policy.rsplit(".", 1)

    def noting_policy(sess, *arguments, **keywords):
        policies.append((sess, getattr(baselines(policy_module), policy_name)(sess, *arguments, **keywords)))
        return policies[-1][1]

    baselines(module).learn(policy=noting_policy, env=env, nsteps=4, total_timesteps=8, **options)
    session, pi = policies[0]
    return session, lambda: pi.value(observations(env.observation_space), pi.initial_state, [False])


def pypi_deepq():
    deepq, env = baselines("deepq"), gym.make(IMAGE)
    q_func = deepq.models.cnn_to_mlp([(4, 8, 4)], [8], dueling=True, layer_norm=True)
    act = deepq.learn(env, q_func, max_timesteps=12, learning_starts=4, batch_size=4)
    return tf.get_default_session(), lambda: q_values(act, env.observation_space)


def master_cases():
    ppo2 = partial(run, "ppo2", steps=8, nsteps=4, nminibatches=1, noptepochs=1)
    deepq = partial(run, "deepq", steps=12, learning_starts=4, batch_size=4, hiddens=[8])
    acktr = partial(run, "acktr", nsteps=4)
    return {
        "ppo2 mlp": partial(ppo2, BOX, env_type="mujoco", layer_norm=True),
        "ppo2 lstm": partial(ppo2, CARTPOLE, network="lstm", nlstm=8),
        **{
            f"ppo2 {network}": partial(ppo2, IMAGE, network=network)
            for network in ("cnn", "cnn_small", "cnn_lstm", "cnn_lnlstm", "impala_cnn", "impala_cnn_lstm", "conv_only")
        },
        "a2c": partial(run, "a2c", CARTPOLE, 10),
        "acer": partial(run, "acer", CARTPOLE, 12, nsteps=4, replay_start=4, buffer_size=40),
        "acktr mlp": partial(acktr, BOX, steps=80, is_async=False),
        "acktr cnn": partial(acktr, IMAGE, steps=8, network="cnn"),
        "deepq mlp": partial(deepq, CARTPOLE, param_noise=True, prioritized_replay=True, layer_norm=True),
        "deepq conv_only": partial(deepq, IMAGE, network="conv_only"),
        "trpo_mpi": partial(run, "trpo_mpi", CARTPOLE, 64, timesteps_per_batch=64, cg_iters=2),
        "ddpg": partial(run, "ddpg", BOX, 20, nb_epoch_cycles=1, nb_rollout_steps=20, nb_train_steps=2, batch_size=4),
        "her": partial(run, "her", GOAL, 5, n_cycles=1, n_batches=1, n_test_rollouts=1, override_params={"hidden": 8}),
        "ppo1 mlp": ppo1_mlp,
        "ppo1 cnn": ppo1_cnn,
        "gail": gail,
    }


def pypi_cases():
    ppo2 = partial(pypi_actor_critic, "ppo2.ppo2", ent_coef=0.0, lr=1e-3, nminibatches=1)
    return {
        "ppo2 mlp": partial(ppo2, "ppo2.policies.MlpPolicy", BOX),
        "ppo2 lnlstm": partial(ppo2, "ppo2.policies.LnLstmPolicy", IMAGE),
        "a2c": partial(pypi_actor_critic, "a2c.a2c", "a2c.policies.CnnPolicy", IMAGE, seed=0),
        "deepq": pypi_deepq,
        "ppo1 mlp": ppo1_mlp,
        "ppo1 cnn": ppo1_cnn,
        "gail": gail,
    }


def describe(case):
    tf.reset_default_graph()
    baselines("common.tf_util")._PLACEHOLDER_CACHE.clear()  # 0.1.5 keeps it across graphs.
    session, output = case()
    assert_users_tensorflow_works()
    variables = session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    trainable = {each.name for each in session.graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)}
    random = np.random.RandomState(0)
    for variable in variables:
        shape = variable.shape.as_list()
        if variable.name in trainable:
            values = random.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))
            session.run(variable.initializer, {variable.initializer.inputs[1]: values})
        else:
            session.run(variable.initializer)
    return {
        "variables": [
            f"{each.name} {each.shape.as_list()} {each.dtype.base_dtype.name}{' trainable' * (each.name in trainable)}"
            for each in variables
        ],
        "output": np.ravel(output()).tolist(),
    }


def main(destination):
    compat.install()
    assert_users_tensorflow_works()
    destination, found = os.path.abspath(destination), {}
    cases = master_cases() if importlib.util.find_spec("baselines.run") else pypi_cases()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        gc.disable()
        for name, case in cases.items():
            # A new thread has no default graph or session, as at the top of a plain script.
            with ThreadPoolExecutor(1) as thread:
                try:
                    found[name] = thread.submit(describe, case).result()
                except Exception:
                    found[name] = {"error": traceback.format_exc()}
            collect_in_a_spare_thread()
    with open(destination, "w") as file:
        json.dump(found, file, indent=1)


if __name__ == "__main__":
    main(sys.argv[1])
