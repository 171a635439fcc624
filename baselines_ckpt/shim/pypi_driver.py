"""`baselines.run` for PyPI's Baselines 0.1.5, which has none: ppo2, and a2c on images, with master's flags."""

from __future__ import annotations

import argparse
import ast
import importlib
import inspect
import os
from typing import Any, Sequence

import numpy as np

from .. import compat
from ..compat.imports import admit_env_module
from ..errors import CheckpointError
from ..training import ranks

_DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {
    ("ppo2", "mlp"): {"nsteps": 1024, "nminibatches": 16, "noptepochs": 10, "ent_coef": 0.0, "lr": 5e-4},
    ("ppo2", "cnn"): {"nsteps": 128, "ent_coef": 0.01, "lr": 2.5e-4, "cliprange": 0.1},
    ("a2c", "cnn"): {},
}
_IMAGE_POLICIES = {"cnn": "CnnPolicy", "cnn_lstm": "LstmPolicy", "cnn_lnlstm": "LnLstmPolicy"}


def common_arg_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        epilog="Any other --name=value is an argument of the algorithm's learn().",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--env", default="CartPole-v1", help="an env's id, or module:id to import the module first")
    add("--env_type", help="atari adds the usual wrappers and mujoco normalises; found from the id if left out")
    add("--seed", type=int, help="seed of the envs, NumPy and TensorFlow")
    add("--alg", default="ppo2", help="ppo2 or a2c")
    add("--num_timesteps", type=float, default=1e6, help="env steps to train for")
    add("--network", help=f"mlp, {', '.join(_IMAGE_POLICIES)}; found from the observations if left out")
    add("--num_env", type=int, default=1, help="copies of the env")
    add("--reward_scale", type=float, default=1.0, help="factor on the rewards that the algorithm sees")
    add("--save_path", help="where to save the trained model")
    add("--log_path", help="folder for the learning curves")
    add("--play", action="store_true", help="show the model after training, until interrupted")
    add("--gamestate", help="needs Baselines master")
    add("--save_video_interval", type=int, default=0, help="needs Baselines master")
    add("--save_video_length", type=int, default=200, help="needs Baselines master")
    return parser


def main(argv: Sequence[str]) -> Any:
    args, unknown = common_arg_parser().parse_known_args(argv)
    extra_args = _keywords(unknown)
    _baselines("logger").configure(args.log_path and os.path.expanduser(args.log_path), None if ranks.is_root() else [])
    model, env = train(args, extra_args)
    if args.save_path is not None and ranks.is_root():
        model.save(args.save_path)
    if args.play:
        _play(model, env)
    return model


def train(args: argparse.Namespace, extra_args: dict[str, Any]) -> tuple[Any, Any]:
    if args.alg not in ("ppo2", "a2c"):
        raise _needs_master(f"--alg={args.alg}")
    if args.gamestate or args.save_video_interval:
        raise _needs_master("--gamestate" if args.gamestate else "--save_video_interval")
    algorithm = _baselines(f"{args.alg}.{args.alg}")
    given = _checked(extra_args, algorithm.learn)
    env = make_env(args)
    family, policy = _policy(args, env)
    arguments = {"policy": policy, "env": env, "total_timesteps": int(args.num_timesteps)}
    arguments.update({**_DEFAULTS[args.alg, family], **given})
    if args.alg == "a2c":  # It resets the default graph and makes its own session.
        return algorithm.learn(seed=args.seed, **arguments), env

    tf = compat.tf
    threads = 1 if family == "mlp" else 0
    config = tf.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=threads)
    config.gpu_options.allow_growth = True
    with tf.Graph().as_default(), tf.Session(config=config).as_default():
        _baselines("common").set_global_seeds(args.seed)
        return algorithm.learn(**{"log_interval": 1, **arguments}), env


def make_env(args: argparse.Namespace) -> Any:
    """The vectorised env that `train` uses for these flags. Its copies reset themselves when an episode ends."""
    gym, logs = compat.gym, _baselines("logger").get_dir()
    homes = {spec.id: str(spec.entry_point).partition(":")[0].split(".") for spec in gym.envs.registry.all()}
    kinds = [args.env_type] if args.env_type else homes.get(args.env, [])
    atari = _baselines("common.atari_wrappers") if "atari" in kinds else None

    def make(index: int) -> Any:
        try:
            env = atari.make_atari(args.env) if atari else gym.make(_registered(args.env))
        except (gym.error.Error, ImportError) as error:
            raise CheckpointError(f"cannot make --env={args.env}: {error}") from error
        env.seed(None if args.seed is None else args.seed + index)
        env = _baselines("bench").Monitor(env, logs and os.path.join(logs, f"0.{index}"), allow_early_resets=True)
        return atari.wrap_deepmind(env) if atari else env

    env = _Envs([make(index) for index in range(max(args.num_env, 1))], args.reward_scale)
    if atari:
        return _baselines("common.vec_env.vec_frame_stack").VecFrameStack(env, 4)
    return _baselines("common.vec_env.vec_normalize").VecNormalize(env) if "mujoco" in kinds else env


def _registered(env_id: str) -> str:
    """The id in ``module:id``, once that module is imported. gym 0.23's ``make`` fails to do this itself."""
    module, _, name = admit_env_module(env_id).rpartition(":")
    if module:
        importlib.import_module(module)
    return name


class _Envs:
    """Copies of an env, stepped in turn. 0.1.5's DummyVecEnv never resets one that is done."""

    def __init__(self, envs: list[Any], reward_scale: float) -> None:
        self.envs, self.num_envs, self._reward_scale = envs, len(envs), reward_scale
        self.observation_space, self.action_space = envs[0].observation_space, envs[0].action_space

    def reset(self) -> Any:
        return np.stack([env.reset() for env in self.envs])

    def step_async(self, actions: Any) -> None:
        space = self.action_space
        self._actions = np.clip(actions, space.low, space.high) if hasattr(space, "low") else actions

    def step_wait(self) -> tuple[Any, ...]:
        observations, rewards, dones, infos = zip(*(env.step(each) for env, each in zip(self.envs, self._actions)))
        observations = tuple(env.reset() if done else seen for env, done, seen in zip(self.envs, dones, observations))
        return np.stack(observations), np.ravel(rewards) * self._reward_scale, np.array(dones), infos

    def step(self, actions: Any) -> tuple[Any, ...]:
        self.step_async(actions)
        return self.step_wait()

    def render(self) -> None:
        self.envs[0].render()

    def close(self) -> None:
        """Stay open: `learn` calls this, and the env is still wanted to play and to evaluate."""


class DiscreteMlpPolicy:
    """Two hidden layers each for the logits and the value. 0.1.5's MlpPolicy has only continuous actions."""

    initial_state = None

    def __init__(self, sess: Any, ob_space: Any, ac_space: Any, nbatch: int, nsteps: int, reuse: bool = False) -> None:
        tf, fc = compat.tf, _baselines("a2c.utils").fc

        def tower(name: str, width: int, scale: float) -> Any:
            hidden = self.X
            for layer in 1, 2:
                hidden = tf.tanh(fc(hidden, f"{name}_fc{layer}", 64, init_scale=np.sqrt(2)))
            return fc(hidden, name, width, init_scale=scale)

        self._session = sess
        self.X = tf.placeholder(tf.float32, (nbatch, *ob_space.shape), name="Ob")
        with tf.variable_scope("model", reuse=reuse):
            self.pi, self.vf = tower("pi", int(ac_space.n), 0.01), tower("vf", 1, 1.0)[:, 0]
        self.pdtype = _baselines("common.distributions").make_pdtype(ac_space)
        self.pd = self.pdtype.pdfromflat(self.pi)
        self.a0 = self.pd.sample()
        self._neglogp = self.pd.neglogp(self.a0)

    def step(self, observations: Any, *_state: Any, **_named_state: Any) -> tuple[Any, ...]:
        actions, values, neglogps = self._session.run([self.a0, self.vf, self._neglogp], {self.X: observations})
        return actions, values, None, neglogps

    def value(self, observations: Any, *_state: Any, **_named_state: Any) -> Any:
        return self._session.run(self.vf, {self.X: observations})


def _policy(args: argparse.Namespace, env: Any) -> tuple[str, type]:
    """The network's family, mlp or cnn, and the class that builds it."""
    spaces, sees, does = compat.gym.spaces, env.observation_space, env.action_space
    rank = len(sees.shape) if isinstance(sees, spaces.Box) else None
    network = args.network or ("cnn" if rank == 3 else "mlp")
    if network in _IMAGE_POLICIES and rank == 3 and sees.dtype == np.uint8 and isinstance(does, spaces.Discrete):
        return "cnn", getattr(_baselines(f"{args.alg}.policies"), _IMAGE_POLICIES[network])
    if (args.alg, network, rank) == ("ppo2", "mlp", 1):
        if isinstance(does, spaces.Discrete):
            return "mlp", DiscreteMlpPolicy
        if isinstance(does, spaces.Box) and len(does.shape) == 1:
            return "mlp", _baselines("ppo2.policies").MlpPolicy
    raise _needs_master(f"--alg={args.alg} with --network={network} on {args.env}")


def _keywords(flags: Sequence[str]) -> dict[str, Any]:
    """The values of `--name=value` and `--name value`: Python literals, or else text."""
    keywords: dict[str, Any] = {}
    remaining = iter(flags)
    for flag in remaining:
        name, equals, text = flag.partition("=")
        text = text if equals else next(remaining, "")
        if not name.startswith("--") or not text:
            raise CheckpointError(f"cannot read {flag!r}; write it as --name=value")
        try:
            keywords[name[2:]] = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            keywords[name[2:]] = text
    return keywords


def _checked(keywords: dict[str, Any], learn: Any) -> dict[str, Any]:
    known = set(inspect.signature(learn).parameters) - {"policy", "env", "seed", "total_timesteps"}
    # The mlp policies have a value network of their own already.
    keywords = {name: value for name, value in keywords.items() if (name, value) != ("value_network", "copy")}
    for name, value in keywords.items():
        if name not in known | {"load_path"}:
            raise CheckpointError(
                f"unknown flag --{name}; on Baselines 0.1.5, learn() takes {', '.join(sorted(known))}"
            )
        if isinstance(value, str) and name not in ("load_path", "lrschedule"):
            raise CheckpointError(f"--{name} takes a number on Baselines 0.1.5, not {value!r}")
        if isinstance(value, int) and name in ("lr", "cliprange"):  # ppo2 takes anything but a float for a function.
            keywords[name] = float(value)
    return keywords


def _play(model: Any, env: Any) -> None:
    observations, state = env.reset(), model.initial_state
    dones, returns = np.zeros(env.num_envs, bool), np.zeros(env.num_envs)
    while True:
        actions, _, state, *_ = model.step(observations, state, dones)
        observations, rewards, dones, _ = env.step(actions)
        returns += rewards
        env.render()
        for finished in returns[dones]:
            print(f"episode_rew={finished}", flush=True)
        returns[dones] = 0


def _baselines(module: str) -> Any:
    return importlib.import_module(f"baselines.{module}")


def _needs_master(what: str) -> CheckpointError:
    return CheckpointError(
        f"{what} needs Baselines master, as on 0.1.5 this command runs only ppo2, and a2c on images; "
        "put a clone of github.com/openai/baselines on PYTHONPATH"
    )
