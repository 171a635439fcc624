"""Record what real Baselines answers, so that the exporters can be checked where it is not installed.

    BASELINES_CHECKOUT=~/baselines python -m tests.exporters.record master
    python -m tests.exporters.record 0.1.5
    BASELINES_CHECKOUT=~/baselines python -m tests.exporters.record cartpole

A second argument is a file to write in place of the one in tests/data/export.
"""

import importlib
import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

import baselines_ckpt
from baselines_ckpt.compat import gym, tf, v1_mode
from baselines_ckpt.network.tracing import tracer
from tests.support import CHECKOUT, python

from . import records

VECTOR = gym.spaces.Box(-np.inf, np.inf, (5,), np.float32)
DISCRETE = gym.spaces.Discrete(4)
BOX = gym.spaces.Box(np.float32([-2, -0.5]), np.float32([2, 0.5]))


def image(*shape):
    return gym.spaces.Box(0, 255, shape, np.uint8)


# Neither square nor a multiple of any stride, so that swapped axes and misplaced padding show.
IMAGE = image(46, 53, 2)
SHAPE = {"obs_shape": [46, 53, 2]}


class Still(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self):
        return np.zeros(self.observation_space.shape, self.observation_space.dtype)


def baselines(module):
    return importlib.import_module("baselines." + module)


def vec_env(observations, actions, normalise=None):
    env = baselines("common.vec_env").DummyVecEnv([partial(Still, observations, actions)] * records.BATCH)
    return env if normalise is None else baselines("common.vec_env").VecNormalize(env, **normalise)


def record(model, observations, step, state_size=0, facts=None):
    """Fill a model with the formula's weights and note its answers."""
    before = baselines_ckpt.capture(model)
    shapes = {name: array.shape for name, array in before.items()}
    baselines_ckpt.load(
        model, before.replace({n: a.astype(before[n].dtype) for n, a in records.weights(shapes).items()})
    )
    is_choice = hasattr(observations, "n") or hasattr(observations, "nvec")
    dtype = "int64" if is_choice else "uint8" if len(observations.shape) == 3 else "float32"
    inputs = {"shape": observations.shape, "dtype": dtype, "steady": "ob_rms/mean" in shapes}
    outputs = records.play(step, inputs, state_size)
    return {
        "facts": facts or before.metadata.get("network"),
        "inputs": inputs,
        "state_size": state_size,
        "shapes": shapes,
        # Nine digits tell any two float32 apart.
        "outputs": {name: json.loads(json.dumps(v.tolist()), parse_float=shortened) for name, v in outputs.items()},
    }


def shortened(number):
    return float(f"{float(number):.9g}")


def stepper(fetches, observation, state=None, mask=None, env=None):
    placeholders = {"obs": observation, "state": state, "mask": mask}

    def step(**inputs):
        if getattr(env, "ob_rms", None):
            env.ob_rms.update = lambda obs: None  # an export's statistics stand still
            inputs["obs"] = env._obfilt(inputs["obs"])
        return tf.get_default_session().run(fetches, {placeholders[name]: value for name, value in inputs.items()})

    return step


def distribution(pd):
    parameters = {"logits": pd.logits} if hasattr(pd, "logits") else {"mean": pd.mean, "logstd": pd.logstd}
    return {"action": pd.mode(), **parameters}


def record_policy(model, pi, env, observations):
    fetches = {**distribution(pi.pd), "value": pi.vf}
    if hasattr(pi, "q"):
        fetches.update(q=pi.q, value=tf.reduce_sum(tf.nn.softmax(pi.pi) * pi.q, axis=-1))
    if pi.initial_state is None:
        return record(model, observations, stepper(fetches, pi.X, env=env))
    step = stepper({**fetches, "next_state": pi.state}, pi.X, pi.S, pi.M, env)
    return record(model, observations, step, pi.initial_state.shape[1])


def learner(algorithm, network, observations=VECTOR, actions=DISCRETE, normalise=None, **options):
    env = Still(observations, actions) if algorithm == "trpo_mpi" else vec_env(observations, actions, normalise)
    learn = baselines(f"{algorithm}.{algorithm}").learn
    model = learn(env=env, network=network, seed=0, total_timesteps=0, **options)
    pi = getattr(model, "act_model", None) or getattr(model, "step_model", model)
    return record_policy(model, pi, env, observations)


def policy(network, observations=VECTOR, actions=DISCRETE, **options):
    """Without a learner's optimizer, which takes most of the time to build."""
    env = Still(observations, actions)
    with tf.variable_scope("ppo2_model", reuse=tf.AUTO_REUSE):
        pi = baselines("common.policies").build_policy(env, network, **options)(records.BATCH, 1)
    tf.get_default_session().run(tf.global_variables_initializer())
    return record_policy(pi, pi, env, observations)


def deepq(network, observations=VECTOR, **options):
    act = baselines("deepq").learn(Still(observations, DISCRETE), network, total_timesteps=0, buffer_size=1, **options)
    tensors = act._act.tensors
    q_values = stepper({"q": tensors["head"]}, tensors["observation"])
    noisy = options.get("param_noise")  # its act() goes by a perturbed copy

    def step(obs):
        q = q_values(obs=obs)["q"]
        return {"action": q.argmax(1) if noisy else act(obs, stochastic=False), "q": q}

    return record(act, observations, step)


def ddpg(actions=BOX, normalise=None, **options):
    env = vec_env(VECTOR, actions, normalise)
    agent = baselines("ddpg.ddpg").learn("mlp", env, total_timesteps=0, **options)
    actor = stepper({"action": agent.actor_tf}, agent.obs0, env=env)
    with agent.sess.as_default():
        return record(agent, VECTOR, lambda obs: {"action": actions.high * actor(obs=obs)["action"]})


def record_graph(observations, fetches, tensors):
    """A graph that is no model of the shim's."""
    session = tf.get_default_session()
    session.run(tf.global_variables_initializer())
    step = stepper(fetches, tensors["observation"], tensors.get("state"), tensors.get("mask"))
    state_size = tensors["state"].shape.as_list()[1] if "state" in tensors else 0
    facts = tracer.describe(tensors, None, None) if "head" in tensors else None
    return record(session, observations, step, state_size, facts)


def ppo1(actions):
    baselines("common.tf_util")._PLACEHOLDER_CACHE.clear()
    pi = baselines("ppo1.mlp_policy").MlpPolicy("pi", VECTOR, actions, hid_size=8, num_hid_layers=2)
    observation = baselines("common.tf_util").get_placeholder_cached("ob")
    return record_graph(VECTOR, {**distribution(pi.pd), "value": pi.vpred}, {"observation": observation})


def old_deepq(kind, observations=VECTOR, **options):
    observation = tf.placeholder(observations.dtype, (None, *observations.shape))
    # These networks were given pixels that a wrapper or the input had already scaled.
    scaled = observation if observations is VECTOR else tf.cast(observation, tf.float32) / 255.0
    with tf.variable_scope("deepq"):
        q = getattr(baselines("deepq.models"), kind)(**options)(scaled, DISCRETE.n, scope="q_func")
    action = tf.argmax(q, axis=1)
    return record_graph(
        observations, {"action": action, "q": q}, {"observation": observation, "action": action, "head": q}
    )


def old_ddpg(layer_norm):
    models, observation = baselines("ddpg.models"), tf.placeholder(tf.float32, (None, *VECTOR.shape))
    with tf.variable_scope("obs_rms"):
        moments = baselines("common.mpi_running_mean_std").RunningMeanStd(shape=VECTOR.shape)
    normalised = tf.clip_by_value(baselines("ddpg.ddpg").normalize(observation, moments), -5.0, 5.0)
    action = models.Actor(2, layer_norm=layer_norm)(normalised)
    models.Critic(layer_norm=layer_norm)(normalised, action)
    return record_graph(VECTOR, {"action": action}, {"observation": observation, "action": action, "head": action})


def ppo2_model(module, policy, observations=VECTOR, actions=DISCRETE):
    sizes = {"nbatch_act": records.BATCH, "nbatch_train": records.BATCH, "nsteps": 1}
    losses = {"ent_coef": 0.0, "vf_coef": 0.5, "max_grad_norm": 0.5}
    return baselines(module).Model(policy=policy, ob_space=observations, ac_space=actions, **sizes, **losses)


def old_policy(kind, observations, actions, **options):
    """0.1.5's policies, in its ppo2. Only our own saves of them have names."""
    model = ppo2_model(
        "ppo2.ppo2", partial(getattr(baselines("ppo2.policies"), kind), **options), observations, actions
    )
    pi = model.act_model
    state_size = 0 if pi.initial_state is None else pi.initial_state.shape[1]
    parameters = stepper(distribution(pi.pd), pi.X, getattr(pi, "S", None), getattr(pi, "M", None))

    def step(**inputs):
        _, value, state, _ = pi.step(*inputs.values())
        return {**parameters(**inputs), "value": value, **({"next_state": state} if state_size else {})}

    return record(model, observations, step, state_size)


UNIT_BOX = gym.spaces.Box(-1, 1, (2,), np.float32)
SMALL = {"num_hidden": 8}
ONLY_OURS = None

# Each case has what builds it, and the options that export needs for a stock save of it.
CASES = {
    "master": {
        "ppo2": (lambda: learner("ppo2", "mlp", nsteps=4), {}),
        "ppo2 gaussian copy VecNormalize": (
            lambda: learner("ppo2", "mlp", VECTOR, BOX, {"use_tf": True}, nsteps=4, value_network="copy", **SMALL),
            {},
        ),
        "a2c lstm": (lambda: learner("a2c", "lstm", nsteps=2, nlstm=6), {}),
        "a2c gaussian changed VecNormalize": (
            lambda: learner("a2c", "mlp", VECTOR, BOX, {"clipob": 2.5, "epsilon": 1e-5}, **SMALL),
            ONLY_OURS,
        ),
        "acer": (lambda: learner("acer", "mlp", nsteps=2, replay_ratio=0, **SMALL), {}),
        "acktr": (lambda: learner("acktr", "mlp", is_async=False, num_layers=1, **SMALL), {}),
        "acktr gaussian": (lambda: learner("acktr", "mlp", actions=BOX, is_async=False, num_layers=1, **SMALL), {}),
        "trpo_mpi": (lambda: learner("trpo_mpi", "mlp", **SMALL), {}),
        "trpo_mpi gaussian normalised": (
            lambda: learner("trpo_mpi", "mlp", actions=BOX, normalize_observations=True, **SMALL),
            {},
        ),
        "deepq dueling": (lambda: deepq("mlp", hiddens=[7], **SMALL), {}),
        "deepq plain": (lambda: deepq("mlp", hiddens=[], dueling=False, param_noise=True, **SMALL), {}),
        "deepq layer norm": (lambda: deepq("mlp", hiddens=[7, 9], layer_norm=True, **SMALL), {}),
        "deepq conv_only": (lambda: deepq("conv_only", IMAGE, hiddens=[7]), SHAPE),
        "ddpg": (lambda: ddpg(UNIT_BOX, layer_norm=True, normalize_returns=True, **SMALL), {}),
        "ddpg unnormalised": (lambda: ddpg(UNIT_BOX, normalize_observations=False, noise_type="none", **SMALL), {}),
        "ddpg scaled VecNormalize": (lambda: ddpg(BOX, {"use_tf": True}, noise_type="none", **SMALL), ONLY_OURS),
        "ppo1": (lambda: ppo1(DISCRETE), {}),
        "ppo1 gaussian": (lambda: ppo1(BOX), {}),
        "mlp linear": (lambda: policy("mlp", num_layers=0), {}),
        "mlp deep layer norm": (lambda: policy("mlp", num_layers=11, layer_norm=True, value_network="copy"), {}),
        "mlp as wide as its actions": (lambda: policy("mlp", num_hidden=DISCRETE.n), {}),
        "mlp matrix": (lambda: policy("mlp", gym.spaces.Box(-9, 9, (2, 3), np.float64)), {"obs_shape": [2, 3]}),
        "mlp discrete observations": (lambda: policy("mlp", gym.spaces.Discrete(7)), ONLY_OURS),
        "mlp multi-discrete observations": (lambda: policy("mlp", gym.spaces.MultiDiscrete([7, 9, 8])), ONLY_OURS),
        **{
            f"mlp {name}": (lambda name=name: policy("mlp", activation=getattr(tf.nn, name)), {"activation": name})
            for name in ("relu", "elu", "selu", "sigmoid", "softplus", "leaky_relu")
        },
        "cnn atari": (lambda: policy("cnn", image(84, 84, 4)), {}),
        "cnn gaussian copy": (lambda: policy("cnn", IMAGE, BOX, value_network="copy"), SHAPE),
        "cnn same padding": (lambda: policy("cnn_small", IMAGE, pad="SAME"), ONLY_OURS),
        "cnn_small flat biases": (lambda: policy("cnn_small", IMAGE, one_dim_bias=True), SHAPE),
        "cnn_small acer copy": (lambda: policy("cnn_small", IMAGE, estimate_q=True, value_network="copy"), SHAPE),
        "impala_cnn": (lambda: policy("impala_cnn", IMAGE), SHAPE),
        "conv_only": (lambda: policy("conv_only", IMAGE), SHAPE),
        "conv_only other strides": (lambda: policy("conv_only", IMAGE, convs=[(4, 5, 3), (6, 2, 2)]), ONLY_OURS),
        "lstm gaussian normalised": (lambda: policy("lstm", actions=BOX, nlstm=6, normalize_observations=True), {}),
        "lstm layer norm acer": (lambda: policy("lstm", nlstm=6, layer_norm=True, estimate_q=True), {}),
        "cnn_lstm": (lambda: policy("cnn_lstm", IMAGE, nlstm=6), SHAPE),
        "cnn_lnlstm": (lambda: policy("cnn_lnlstm", IMAGE, nlstm=6), SHAPE),
        "impala_cnn_lstm": (
            lambda: policy("cnn_lstm", IMAGE, nlstm=6, conv_fn=baselines("common.models").build_impala_cnn),
            SHAPE,
        ),
    },
    "0.1.5": {
        "old deepq mlp": (lambda: old_deepq("mlp", hiddens=[8, 7], layer_norm=True), {}),
        "old deepq cnn": (
            lambda: old_deepq("cnn_to_mlp", IMAGE, convs=[(4, 8, 4), (6, 4, 2), (5, 3, 1)], hiddens=[7], dueling=True),
            SHAPE,
        ),
        "old ddpg": (lambda: old_ddpg(layer_norm=False), {}),
        "old ddpg layer norm": (lambda: old_ddpg(layer_norm=True), {}),
        "old MlpPolicy": (lambda: old_policy("MlpPolicy", VECTOR, BOX), ONLY_OURS),
        "old LstmPolicy": (lambda: old_policy("LstmPolicy", IMAGE, DISCRETE, nlstm=6), ONLY_OURS),
        "old LnLstmPolicy": (lambda: old_policy("LnLstmPolicy", IMAGE, DISCRETE, nlstm=6), ONLY_OURS),
    },
}


def main(what, destination=None):
    if what != "0.1.5" and not CHECKOUT:
        sys.exit("set BASELINES_CHECKOUT to a clone of Baselines master")
    if what == "cartpole":  # by stock Baselines alone
        flags = "--alg=ppo2 --env=CartPole-v1 --seed=0 --num_timesteps=8e4 --value_network=copy --num_hidden=32"
        flags += " --noptepochs=10 --nminibatches=32"
        python("-m", "baselines.run", *flags.split(), f"--save_path={destination or records.CARTPOLE}", master=True)
        return
    if what == "master":
        sys.path.insert(0, CHECKOUT)
    lines = []
    for name, (build, stock_options) in CASES[what].items():
        with tf.Graph().as_default(), v1_mode(), tf.Session(config=tf.ConfigProto(allow_soft_placement=True)):
            lines.append(f"{json.dumps(name)}: {json.dumps({'stock_options': stock_options, **build()})}")
    Path(destination or records.FOLDER / f"{what}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
