"""The command that plays a save, from its record of the run.

``baselines.run`` evaluates the values of its flags, completes their names and imports what ``--env`` names, and a save
may be a stranger's. So the command is made of the words in this module, of numbers and of the save's own path.
"""

from __future__ import annotations

import re
import shlex

from ..checkpoint import Checkpoint
from ..network.description import records
from ..network.description.schema import VecNormalize
from ..network.errors import UnusableNetwork
from ..run_record import Arguments, RunRecord, recorded_run, shown

_ALGORITHMS = ("ppo2", "a2c", "acer", "acktr", "deepq", "trpo_mpi", "ddpg", "her")
_POLICIES_OF_PYPI = {"MlpPolicy": "mlp", "CnnPolicy": "cnn", "LstmPolicy": "cnn_lstm", "LnLstmPolicy": "cnn_lnlstm"}

_NUMBERS = r"None|True|False|\d+(\.\d+)?(e[-+]\d+)?|\[[\d, \[\]]*\]"
_HER_SETTINGS = ("hidden", "layers", "max_u", "clip_obs", "norm_clip", "norm_eps", "relative_goals")
#: The arguments of Baselines' own networks, and the values that each may have.
_FLAGS = {
    "network": r"mlp|lstm|cnn|cnn_small|cnn_lstm|cnn_lnlstm|conv_only|impala_cnn|impala_cnn_lstm",
    "value_network": r"None|shared|copy",
    "activation": r"tf\.nn\.(tanh|relu|relu6|elu|selu|sigmoid|softplus|leaky_relu)",
    "pad": r"SAME|VALID",
    **dict.fromkeys(("num_layers", "num_hidden", "layer_norm", "nlstm", "convs", "one_dim_bias"), _NUMBERS),
    **dict.fromkeys(("hiddens", "dueling", "normalize_observations", "normalize_returns", *_HER_SETTINGS), _NUMBERS),
}
# Where a script has left out an argument, these undo what baselines.run would put in its place for MuJoCo.
_PLAIN_ON_MUJOCO: dict[str, Arguments] = {
    "ppo2": {"value_network": None},
    "acktr": {"value_network": None},
    "trpo_mpi": {"normalize_observations": False},
}

# gym's own envs, with the sizes of their observations. Another size, or another id, is the work of a user's code.
_OBSERVATION_SIZES = {
    "CartPole": [4],
    "Acrobot": [6],
    "Pendulum": [3],
    "MountainCar": [2],
    "MountainCarContinuous": [2],
    "LunarLander": [8],
    "LunarLanderContinuous": [8],
    "BipedalWalker": [24],
    "BipedalWalkerHardcore": [24],
    "Ant": [27, 105, 111],
    "HalfCheetah": [17],
    "Hopper": [11],
    "Humanoid": [348, 376],
    "HumanoidStandup": [348, 376],
    "InvertedDoublePendulum": [9, 11],
    "InvertedPendulum": [4],
    "Pusher": [23],
    "Reacher": [10, 11],
    "Swimmer": [8],
    "Walker2d": [17],
}
_ID = re.compile(r"([A-Za-z0-9]+)-v\d")


def play_command(weights: Checkpoint) -> str | None:
    """None unless ``baselines.run`` can build the very env and network that the run had."""
    run = recorded_run(weights)
    if run is None or weights.path is None or run.algorithm not in _ALGORITHMS:
        return None
    env_type = _env_type(run, weights)
    arguments = _network_arguments(run, env_type)
    if env_type is None or arguments is None:
        return None
    flags = {"alg": run.algorithm, "env": run.env, "env_type": env_type, "num_env": 1}
    if run.algorithm == "ppo2":
        # A recurrent network needs an env for each minibatch, and is unrolled over nsteps as it is built.
        flags.update(nminibatches=1, nsteps=1)
    flags.update(arguments, num_timesteps=0, load_path=weights.path)
    typed = [f"--{name}={shlex.quote(str(value))}" for name, value in flags.items()]
    return " ".join(["python -m baselines_ckpt.run", *typed, "--play"])


def _env_type(run: RunRecord, weights: Checkpoint) -> str | None:
    """The ``--env_type`` whose wrappers show the policy what it saw in training, if there is one."""
    env = _ID.fullmatch(run.env or "")
    try:
        network = records.recorded(weights.metadata)
    except UnusableNetwork:
        return None
    if env is None or network.observation is None or network.vec_normalize not in (None, VecNormalize()):
        return None
    name, shape, is_normalised = env[1], network.observation.shape, network.vec_normalize is not None
    if shape in [(size,) for size in _OBSERVATION_SIZES.get(name, [])]:
        return "mujoco" if is_normalised else "classic_control"  # the first adds VecNormalize, and the second nothing
    if is_normalised:
        return None
    if run.algorithm == "her":
        return "robotics" if name.startswith(("Fetch", "Hand")) else None
    frames = 1 if run.algorithm == "trpo_mpi" else 4
    is_atari = name.endswith("NoFrameskip") and (shape, network.observation.dtype) == ((84, 84, frames), "uint8")
    return "atari" if is_atari else None


def _network_arguments(run: RunRecord, env_type: str | None) -> dict[str, str] | None:
    arguments = {**_PLAIN_ON_MUJOCO.get(run.algorithm, {}), **run.network} if env_type == "mujoco" else {**run.network}
    if "policy" in arguments:  # 0.1.5's driver picks the class by --network
        arguments["network"] = _POLICIES_OF_PYPI.get(shown(arguments.pop("policy")))
    if run.algorithm == "her":
        overrides = run.hyperparameters.get("override_params") or {}
        if not isinstance(overrides, dict):
            return None
        settings = {**overrides, **run.hyperparameters, **arguments}
        arguments = {name: settings[name] for name in (*_HER_SETTINGS, "network_class", "scope") if name in settings}
    typed = {name: shown(value) for name, value in arguments.items()}
    are_known = all(name in _FLAGS and re.fullmatch(_FLAGS[name], value) for name, value in typed.items())
    return typed if are_known else None
